// Random commands for the HMC. Most return to the few places that it used lately, or to ones that share a set
// with them, so that the caches hit, fill and evict at any size.

#include "rtl_bridge/exercise/hmc_driver.h"

namespace stormsim {
namespace {

class HmcExercise : HmcDriver {
  public:
    HmcExercise(const Exercise& exercise, Boundary& rtl)
        : HmcDriver(exercise, rtl), config_(exercise.chip.hmc), forgets_pages_(exercise.forgets_pages) {}

    /// Nothing may be left of what the memories held before reset.
    void probe_segments() {
        constexpr u64 kStride = 32 * hmc::kSegmentBytes;
        for (u64 address = 0; address < kAllBytes; address += kStride) {
            access(HmcOp::Read, {address + random_.below(kStride), 1});
        }
    }

    void step() {
        const u64 choice = random_.below(100);
        if (choice < 3 || recent_.empty()) {
            set_range();
        } else if (choice < 7) {
            set_segment(near_recent().address);
        } else if (choice < 13) {
            forget();
        } else if (choice < 25) {
            locate(any_of(ranges_));
        } else if (choice < 28) {
            crowd_a_set();
        } else if (choice < 30) {
            do_odd_things();
        } else if (choice < 33 && forgets_pages_) {
            forget_page();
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
        locate(command);
    }

    /// A command about an object of that range, with `index` often at one of its ends.
    HmcCommand about_an_object(HmcOp op, const HmcCommand& range) {
        const u64 room = (kFunctionBytes - u64{range.first_page} * hmc::kPageBytes) >> range.size_log2;
        HmcCommand command = noise(op);
        command.function_id = one_in(10) ? FunctionId(around(PrivateMemory::kFunctions)) : range.function_id;
        command.object_type = one_in(10) ? hmc::Object(around(hmc::kObjectTypes)) : range.object_type;
        const u64 objects = std::min<u64>(range.count, room);
        command.index = one_in(3) ? static_cast<u32>(objects - random_.below(12)) : around(objects);
        return command;
    }

    void locate(const HmcCommand& range) {
        HmcCommand command = about_an_object(HmcOp::Locate, range);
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
        const HmcCommand range = any_of(ranges_);
        HmcCommand command = about_an_object(HmcOp::Forget, range);
        const u64 way_bytes = config_.cache_size.count() / config_.ways;
        command.count = among<u32>({around(4), around(40), around(40), around(way_bytes / 4)});
        // A visit to every set of a very large cache would take most of the exercise's time.
        if (way_bytes > 512 * kLine) {
            command.count %= 512;
        }
        const u64 first = raw(range.function_id) * kFunctionBytes + u64{range.first_page} * hmc::kPageBytes +
                          (u64{command.index} << range.size_log2);
        const u64 bytes = u64{command.count} << range.size_log2;
        std::vector<Place> probes;
        for (const u64 offset : {~u64{0}, u64{0}, random_.below(bytes + 1), random_.below(12 * kLine),
                                 way_bytes - kLine, bytes - 1, bytes}) {
            probes.push_back({(first + offset) % kAllBytes, 1});
            store(probes.back());
        }
        run(command);
        for (const Place& probe : probes) {
            access(HmcOp::Read, probe);
        }
    }

    /// Caches lines and descriptors at both ends of a page and beyond them, and sees which outlive it.
    void forget_page() {
        const u64 first = near_recent().address / hmc::kPageBytes * hmc::kPageBytes;
        std::vector<Place> probes;
        for (const u64 offset : {~u64{0}, u64{0}, random_.below(hmc::kPageBytes), u64{hmc::kPageBytes} - 1,
                                 u64{hmc::kPageBytes}}) {
            probes.push_back({(first + offset) % kAllBytes, 1});
            store(probes.back());
        }
        // At times a field is just so far out of range that dropping its top bit would name the page.
        const auto beyond = [&](u32 limit) { return one_in(8) ? limit : 0; };
        HmcCommand command = noise(HmcOp::ForgetPage);
        command.function_id = FunctionId(first / kFunctionBytes + beyond(PrivateMemory::kFunctions));
        command.index =
            static_cast<u32>(first % kFunctionBytes / hmc::kSegmentBytes) + beyond(hmc::kMostSegments);
        command.first_page =
            static_cast<u32>(first % hmc::kSegmentBytes / hmc::kPageBytes) + beyond(hmc::kPagesPerSegment);
        run(command);
        for (const Place& probe : probes) {
            access(among({HmcOp::Read, HmcOp::Translate}), probe);
        }
    }

    /// Uses more lines, or pages, of one set than it has ways, in random order, so that each answer depends
    /// on which uses counted. Then it may replace a segment.
    void crowd_a_set() {
        const bool pages = one_in(2);
        const u64 entry = pages ? hmc::kPageBytes : kLine;
        const u64 entries = pages ? config_.descriptor_entries : config_.cache_size.count() / kLine;
        const u64 stride = entry * std::max<u64>(entries / config_.ways, 1);
        const u64 base = near_recent().address | (one_in(2) ? hmc::kSegmentBytes - 1 : 0);
        const auto any = [&] {
            const u64 address = (base - random_.below(config_.ways + 2) * stride) % kAllBytes;
            return Place{address ^ random_.below(4), 1};
        };
        if (pages) {
            set_segment(base, false);
        }
        for (u32 uses = 0; uses < 10 * config_.ways; ++uses) {
            const Place place = any();
            if (one_in(3)) {
                store(place);
            } else if (one_in(4) && !host_reads_.empty()) {
                answer_as_host();
            } else {
                access(pages && one_in(2) ? HmcOp::Translate : HmcOp::Read, place);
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
        run(noise(HmcOp(raw(HmcOp::ForgetPage) + 1 + random_.below(247))));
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
        command.descriptor = random_.next();
        run(command);
        access(HmcOp::Translate, place);
        access(HmcOp::Translate, {0, 1});
        command = hmc_command({}, SetObjectRange{0, 100, hmc::Object{hmc::kObjectTypes}});
        run(command);
        locate(command);
        for (u32 left = one_in(6) ? 80 : 0; left > 0; --left) {
            locate(any_of(ranges_));
        }
    }

    const HmcConfig& config_;
    bool forgets_pages_;
    std::deque<HmcCommand> ranges_;
};

}  // namespace

void exercise_hmc(const Exercise& exercise) {
    const std::unique_ptr<Boundary> rtl = exercise.make("hmc", "");
    HmcExercise driver(exercise, *rtl);
    driver.probe_segments();
    for (u32 step = 0; step < exercise.steps && !rtl->failed(); ++step) {
        driver.step();
    }
    rtl->settle();
}

}  // namespace stormsim
