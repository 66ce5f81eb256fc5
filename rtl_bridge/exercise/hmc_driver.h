#pragma once

#include <algorithm>
#include <array>
#include <deque>

#include "rtl_bridge/exercise/exercise.h"
#include "tlm/hmc/hmc_mirror.h"

namespace stormsim {

/// Stands in for the HMC's shell and for the host: it gives commands to the model and to RTL, and sends
/// descriptors and fills only where an answer has asked for them.
class HmcDriver {
  protected:
    static constexpr u64 kLine = PrivateMemory::kLineBytes;
    static constexpr u64 kFunctionBytes = PrivateMemory::kFunctionBytes;
    static constexpr u64 kAllBytes = kFunctionBytes * PrivateMemory::kFunctions;

    struct Place {
        u64 address;
        u64 bytes;
    };

    HmcDriver(const Exercise& exercise, Boundary& rtl)
        : random_(exercise.random),
          rtl_(rtl),
          memory_(exercise.chip.hmc.cache_size, exercise.chip.hmc.descriptor_entries, exercise.chip.hmc.ways,
                  exercise.chip.hmc.policy) {}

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

    /// It is valid if `direct` is given, and else only as a rule.
    void set_segment(u64 address, std::optional<bool> direct = {}) {
        HmcCommand command = noise(HmcOp::SetSegment);
        command.function_id = FunctionId(address / kFunctionBytes);
        command.index = static_cast<u32>(address % kFunctionBytes / hmc::kSegmentBytes);
        auto* descriptor = reinterpret_cast<u8*>(&command.descriptor);
        hmc::SegmentDescriptor::valid.set(descriptor, direct || !one_in(8) ? 1 : 0);
        hmc::SegmentDescriptor::direct.set(descriptor, direct.value_or(one_in(2)) ? 1 : 0);
        run(command);
        // The shell drops what was being read through the old segment.
        std::erase_if(host_reads_, [&](const HmcCommand& read) {
            return read.address / hmc::kSegmentBytes == address / hmc::kSegmentBytes;
        });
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
            set_segment(place.address, one_in(2));
            outcome = access(HmcOp::Write, place);
        }
        if (outcome == HmcOutcome::MissingDescriptor) {
            answer_as_host(true);
        }
    }

    Random& random_;
    Boundary& rtl_;
    PrivateMemory memory_;
    std::deque<Place> recent_;
    std::deque<HmcCommand> host_reads_;
};

}  // namespace stormsim
