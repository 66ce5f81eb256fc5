// Random commands for the HMC. Most return to the few places that it used lately, or to ones that share a set
// with them, so that the caches hit, fill and evict at any size.

#include <algorithm>
#include <array>
#include <deque>

#include "rtl_bridge/exercise/exercise.h"
#include "tlm/hmc/hmc_mirror.h"

namespace stormsim {
namespace {

class HmcExercise {
  public:
    HmcExercise(const Exercise& exercise, Boundary& rtl)
        : config_(exercise.chip.hmc),
          random_(exercise.random),
          rtl_(rtl),
          memory_(config_.cache_size, config_.descriptor_entries, config_.ways) {}

    void step() {
        const u64 choice = random_.below(100);
        if (choice < 3 || recent_.empty()) {
            set_range();
        } else if (choice < 7) {
            set_segment(near_recent().address);
        } else if (choice < 13) {
            forget();
        } else if (choice < 25) {
            locate();
        } else if (choice < 26) {
            crowd_a_set();
        } else if (choice < 27) {
            do_odd_things();
        } else if (choice < 55 && !host_reads_.empty()) {
            answer_as_host();
        } else {
            const Place place = near_recent();
            access(among({HmcOp::Read, HmcOp::Read, HmcOp::Write, HmcOp::Translate}), place);
        }
        // In between, commands follow each other without a gap.
        if (one_in(4)) {
            rtl_.settle();
        }
    }

  private:
    static constexpr u64 kLine = PrivateMemory::kLineBytes;
    static constexpr u64 kFunctionBytes = PrivateMemory::kFunctionBytes;
    static constexpr u64 kAllBytes = kFunctionBytes * PrivateMemory::kFunctions;

    struct Place {
        u64 address;
        u64 bytes;
    };

    bool one_in(u64 times) { return random_.below(times) == 0; }

    template <class T>
    T among(std::initializer_list<T> values) {
        return values.begin()[random_.below(values.size())];
    }

    /// Below `limit` as a rule, and often at an edge of it or of the field.
    u32 around(u64 limit) {
        const u64 inside = random_.below(std::max<u64>(limit, 1));
        const u64 edge =
            among<u64>({0, limit - 1, limit, limit + inside, ~inside, u64{1} << random_.below(32)});
        return static_cast<u32>(one_in(4) ? edge : inside);
    }

    /// The fields that the operation does not use hold noise.
    HmcCommand noise(HmcOp op) {
        const auto any = [&]<class T>(T& field) { field = static_cast<T>(random_.next()); };
        HmcCommand command{.op = op};
        any(command.function_id), any(command.object_type), any(command.size_log2), any(command.tag);
        any(command.index), any(command.count), any(command.first_page), any(command.bytes);
        any(command.address), any(command.descriptor);
        return command;
    }

    HmcReply run(const HmcCommand& command) {
        std::array<u8, kHmcDataBytes> buffer{};
        const std::span data = std::span(buffer).first(lesser<u32>(command.bytes, kHmcDataBytes));
        if (command.brings_data()) {
            std::ranges::generate(data, [&] { return static_cast<u8>(random_.next()); });
        }
        const HmcReply reply = execute(memory_, command, data);
        mirror(rtl_, command, data, reply);
        return reply;
    }

    template <class T>
    void remember(std::deque<T>& list, const T& item) {
        list.push_back(item);
        if (list.size() > 12) {
            list.pop_front();
        }
    }

    template <class T>
    T any_of(const std::deque<T>& list) {
        return list[random_.below(list.size())];
    }

    Place near_recent() {
        Place place = any_of(recent_);
        if (one_in(2)) {
            return place;
        }
        const u64 distance = among<u64>({random_.below(kLine), kLine, u64{1} << random_.below(37)});
        place.address = (one_in(2) ? place.address + distance : place.address - distance) % kAllBytes;
        place.bytes = among<u64>({8, kLine, kHmcDataBytes, 1 + random_.below(kHmcDataBytes)});
        return place;
    }

    void set_range() {
        constexpr u64 kPages = kFunctionBytes / hmc::kPageBytes;
        const u64 page = among<u64>({random_.below(4), around(kPages), kPages - 1 - random_.below(2)});
        const u64 count = among<u64>({1 + random_.below(40), around(5000), ~u32{0}});
        const auto function = FunctionId(around(PrivateMemory::kFunctions));
        const HmcCommand command =
            hmc_command(function, SetObjectRange{static_cast<u32>(page), static_cast<u32>(count),
                                                 hmc::Object(around(hmc::kObjectTypes))});
        run(command);
        remember(ranges_, command);
        locate();
    }

    void set_segment(u64 address, bool surely_valid = false) {
        HmcCommand command = noise(HmcOp::SetSegment);
        command.function_id = FunctionId(address / kFunctionBytes);
        command.index = static_cast<u32>(address % kFunctionBytes / hmc::kSegmentBytes);
        command.descriptor |= surely_valid || !one_in(4) ? 1 : 0;
        run(command);
        // The shell drops what was being read through the old segment.
        std::erase_if(host_reads_, [&](const HmcCommand& read) {
            return read.address / hmc::kSegmentBytes == address / hmc::kSegmentBytes;
        });
    }

    /// A command about an object of a range that was set lately, with `index` often at one of its ends.
    HmcCommand about_an_object(HmcOp op) {
        const HmcCommand range = any_of(ranges_);
        const u64 room = (kFunctionBytes - u64{range.first_page} * hmc::kPageBytes) >> range.size_log2;
        HmcCommand command = noise(op);
        command.function_id = one_in(10) ? FunctionId(around(PrivateMemory::kFunctions)) : range.function_id;
        command.object_type = one_in(10) ? hmc::Object(around(hmc::kObjectTypes)) : range.object_type;
        const u64 objects = std::min<u64>(range.count, room);
        command.index = one_in(3) ? static_cast<u32>(objects - random_.below(12)) : around(objects);
        return command;
    }

    void locate() {
        HmcCommand command = about_an_object(HmcOp::Locate);
        command.bytes =
            static_cast<u16>(among<u64>({8, kLine, around(kHmcDataBytes), around(hmc::kPageBytes)}));
        const auto location = std::get<HmcLocation>(run(command));
        if (location.found != 0) {
            command.bytes =
                static_cast<u16>(hmc::kPageBytes - location.address % hmc::kPageBytes + random_.below(2));
            run(command);
            remember(recent_, {location.address, kLine});
        }
    }

    /// Caches the lines on both sides of each end of a run of objects, and sees which of them outlive it.
    void forget() {
        HmcCommand command = about_an_object(HmcOp::Forget);
        const u64 sweep = config_.cache_size.count() / config_.ways / 8;
        command.count = among<u32>({around(4), around(40), around(40), around(2 * sweep)});
        const auto first = memory_.locate(command.function_id, command.object_type, command.index, 1);
        std::vector<Place> probes;
        if (first) {
            const u64 bytes = u64{command.count} * hmc::bytes_of(command.object_type);
            for (const u64 offset : {~u64{0}, u64{0}, random_.below(bytes + 1), random_.below(12 * kLine),
                                     sweep * 8 - kLine, bytes - 1, bytes}) {
                probes.push_back({(raw(*first) + offset) % kAllBytes, 1});
                store(probes.back());
            }
        }
        // Every set may be visited, which would take most of the exercise in a very large cache.
        command.count = sweep > 4096 ? command.count % 4096 : command.count;
        run(command);
        for (const Place& probe : probes) {
            access(HmcOp::Read, probe);
        }
    }

    /// Uses more lines, or pages, of one set than it has ways, in random order. Then it may replace a
    /// segment.
    void crowd_a_set() {
        const u64 bytes =
            one_in(2) ? config_.cache_size.count() : u64{config_.descriptor_entries} * hmc::kPageBytes;
        const u64 stride = std::max(bytes / config_.ways, one_in(2) ? kLine : hmc::kPageBytes);
        const u64 base = near_recent().address | (one_in(2) ? hmc::kSegmentBytes - 1 : 0);
        const auto any = [&] {
            return Place{(base - random_.below(config_.ways + 2) * stride) % kAllBytes, 1};
        };
        for (u32 uses = 0; uses < 4 * config_.ways; ++uses) {
            const Place place = any();
            if (one_in(2)) {
                store(place);
            } else {
                access(among({HmcOp::Read, HmcOp::Translate}), place);
            }
        }
        if (one_in(2)) {
            set_segment(any().address);
        }
        for (u32 uses = 0; uses < config_.ways + 2; ++uses) {
            access(HmcOp::Read, any());
        }
    }

    /// Commands that must do nothing, and at times more Locates than can wait inside.
    void do_odd_things() {
        run(noise(HmcOp(raw(HmcOp::Fill) + 1 + random_.below(248))));
        const Place place = any_of(recent_);
        HmcCommand command = noise(HmcOp::SetSegment);
        const bool bad_function = one_in(2);
        command.function_id =
            FunctionId(place.address / kFunctionBytes + (bad_function ? PrivateMemory::kFunctions : 0));
        command.index = static_cast<u32>(place.address % kFunctionBytes / hmc::kSegmentBytes +
                                         (bad_function ? 0 : hmc::kMostSegments));
        run(command);
        command.function_id = FunctionId(bad_function ? PrivateMemory::kFunctions : 0);
        command.index = bad_function ? 0 : hmc::kMostSegments;
        run(command);
        access(HmcOp::Translate, place);
        access(HmcOp::Translate, {0, 1});
        for (u32 left = one_in(4) ? 80 : 0; left > 0; --left) {
            locate();
        }
    }

    HmcOutcome access(HmcOp op, const Place& place) {
        HmcCommand command = noise(op);
        command.address = place.address;
        command.bytes =
            static_cast<u16>(std::min(place.bytes, hmc::kPageBytes - place.address % hmc::kPageBytes));
        const HmcOutcome outcome = walk(command, op == HmcOp::Read);
        if (outcome != HmcOutcome::Fault) {
            remember(recent_, place);
        }
        return outcome;
    }

    /// Notes what the shell would read from the host, as the command that would bring it.
    HmcOutcome walk(HmcCommand command, bool wants_data) {
        const HmcOutcome outcome = std::get<HmcAnswer>(run(command)).outcome;
        command.fetched = outcome == HmcOutcome::MissingDescriptor ? 1 : 0;
        if (command.fetched != 0) {
            remember(host_reads_, command);
        } else if (wants_data && (outcome == HmcOutcome::Direct || outcome == HmcOutcome::Paged)) {
            command.op = HmcOp::Fill;
            remember(host_reads_, command);
        }
        return outcome;
    }

    void answer_as_host(bool newest = false) {
        const auto chosen =
            host_reads_.end() - 1 - static_cast<i64>(newest ? 0 : random_.below(host_reads_.size()));
        HmcCommand command = *chosen;
        host_reads_.erase(chosen);
        if (command.op == HmcOp::Fill) {
            run(command);
            return;
        }
        const bool wants_data = command.op == HmcOp::Read;
        command.op = wants_data ? HmcOp::Translate : command.op;
        command.descriptor = random_.next();
        command.descriptor |= newest || !one_in(3) ? 1 : 0;
        walk(command, wants_data);
    }

    /// A Write, with whatever it takes to get it into the cache.
    void store(const Place& place) {
        HmcOutcome outcome = access(HmcOp::Write, place);
        if (outcome == HmcOutcome::Fault) {
            set_segment(place.address, true);
            outcome = access(HmcOp::Write, place);
        }
        if (outcome == HmcOutcome::MissingDescriptor) {
            answer_as_host(true);
        }
    }

    const HmcConfig& config_;
    Random& random_;
    Boundary& rtl_;
    PrivateMemory memory_;
    std::deque<HmcCommand> ranges_;
    std::deque<Place> recent_;
    std::deque<HmcCommand> host_reads_;
};

}  // namespace

void exercise_hmc(const Exercise& exercise) {
    const std::unique_ptr<Boundary> rtl = exercise.make("hmc", "");
    HmcExercise driver(exercise, *rtl);
    for (u32 step = 0; step < exercise.steps && !rtl->failed(); ++step) {
        driver.step();
    }
    rtl->settle();
}

}  // namespace stormsim
