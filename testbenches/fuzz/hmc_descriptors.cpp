// The input is a list of HmcSteps. The HMC, with tiny caches, must do as a walk of the tables would.

#include <map>

#include "models/cache/hmc_model.h"
#include "testbenches/fuzz/descriptors.h"

namespace stormsim::fuzz::descriptors {
namespace {

enum class HmcAction : u8 { SetRange, SetSegment, ChangePage, Read, Write };

struct HmcStep {
    u64 descriptor;  ///< Of a segment, or of the page if the host has not yet written one
    u32 index;       ///< Of an object or a segment, or a range's count
    u32 page;        ///< In the segment, or a range's first
    u8 action;
    FunctionId function;
    hmc::Object type;
    u8 bytes;
    u32 value;
};

class HmcBench {
  public:
    explicit HmcBench(Replacement policy) : memory_(256_B, 4, 2, policy) {}

    void take(const HmcStep& step) {
        HmcCommand command{.function_id = step.function,
                           .object_type = step.type,
                           .index = step.index,
                           .count = step.index,
                           .first_page = step.page,
                           .descriptor = step.descriptor};
        const u64 segment = raw(step.function) * u64{hmc::kMostSegments} + step.index;
        const bool exists = raw(step.function) < PrivateMemory::kFunctions && step.index < hmc::kMostSegments;
        switch (const auto action = static_cast<HmcAction>(step.action % (raw(HmcAction::Write) + 1))) {
            case HmcAction::SetRange:
                command.op = HmcOp::SetRange;
                ranges_[{step.function, step.type}] = step;
                break;
            case HmcAction::SetSegment:
                command.op = HmcOp::SetSegment;
                if (exists) {
                    segments_[segment] = step.descriptor;
                    forget(segment * hmc::kPagesPerSegment, hmc::kPagesPerSegment);
                }
                break;
            case HmcAction::ChangePage:
                command.op = HmcOp::ForgetPage;
                if (exists && step.page < hmc::kPagesPerSegment) {
                    forget(segment * hmc::kPagesPerSegment + step.page, 1);
                }
                break;
            default: return access(step, action == HmcAction::Write);
        }
        execute(memory_, command, {});
    }

  private:
    static u64 frame_of(u64 descriptor) { return descriptor / hmc::kPageBytes * hmc::kPageBytes; }

    void forget(u64 first_page, u64 count) {
        pages_.erase(pages_.lower_bound(first_page), pages_.lower_bound(first_page + count));
        written_.erase(written_.lower_bound(first_page * hmc::kPageBytes),
                       written_.lower_bound((first_page + count) * hmc::kPageBytes));
    }

    std::optional<u64> locate(const HmcStep& step, u16 bytes) {
        const auto location = std::get<HmcLocation>(execute(memory_,
                                                            {.op = HmcOp::Locate,
                                                             .function_id = step.function,
                                                             .object_type = step.type,
                                                             .index = step.index,
                                                             .bytes = bytes},
                                                            {}));
        if (location.found == 0) {
            return std::nullopt;
        }
        const HmcStep& range = ranges_[{step.function, step.type}];
        const u64 offset = u64{range.page} * hmc::kPageBytes + u64{step.index} * hmc::bytes_of(step.type);
        require(step.index < range.index && offset + bytes <= PrivateMemory::kFunctionBytes &&
                    location.address == raw(step.function) * PrivateMemory::kFunctionBytes + offset &&
                    offset % hmc::kPageBytes + bytes <= hmc::kPageBytes,
                "an object lies in its range, in its function's memory and in one page");
        return location.address;
    }

    void access(const HmcStep& step, bool writes) {
        std::vector<u8> data(1 + step.bytes % kHmcDataBytes, static_cast<u8>(step.value));
        const std::optional<u64> address = locate(step, static_cast<u16>(data.size()));
        if (!address) {
            return;
        }
        const u64 segment = segments_[*address / hmc::kSegmentBytes];
        const u64 page = pages_.try_emplace(*address / hmc::kPageBytes, step.descriptor).first->second;
        const u64 in_segment = *address % hmc::kSegmentBytes;
        const bool direct = (segment & 2U) != 0;
        const bool backed = (segment & 1U) != 0 && (direct || (page & 1U) != 0);

        HmcCommand command{.op = writes ? HmcOp::Write : HmcOp::Read, .address = *address};
        auto answer = std::get<HmcAnswer>(execute(memory_, command, data));
        if (answer.outcome == HmcOutcome::MissingDescriptor) {
            require(!direct && answer.address == frame_of(segment) + in_segment / hmc::kPageBytes * 8,
                    "a page's descriptor is fetched from its place in the segment's table");
            command.fetched = 1;
            command.descriptor = page;
            answer = std::get<HmcAnswer>(execute(memory_, command, data));
        }
        require((answer.outcome != HmcOutcome::Fault) == backed, "just what is not backed faults");
        if (answer.outcome == HmcOutcome::Hit) {
            for (u64 at = *address; const u8 byte : data) {
                const auto found = written_.find(at++);
                require(found != written_.end() && found->second == byte,
                        "a hit gives what was written last");
            }
        } else if (backed) {
            require(answer.address == (direct ? frame_of(segment) + in_segment
                                              : frame_of(page) + *address % hmc::kPageBytes),
                    "the host address is the one that the descriptors give now");
            for (u64 at = 0; writes && at < data.size(); ++at) {
                written_[*address + at] = data[at];
            }
        }
    }

    PrivateMemory memory_;
    std::map<std::pair<FunctionId, hmc::Object>, HmcStep> ranges_;
    // By private address, in segments, pages and bytes.
    std::map<u64, u64> segments_;
    std::map<u64, u64> pages_;
    std::map<u64, u8> written_;
};

}  // namespace

void check_hmc(Draw draw) {
    constexpr u32 kMostSteps = 24;
    HmcBench bench(static_cast<Replacement>(draw.take<u8>() % (raw(Replacement::Random) + 1)));
    for (u32 steps = 0; steps < kMostSteps && !draw.rest().empty(); ++steps) {
        bench.take(draw.take<HmcStep>());
    }
}

void seed_hmc(Seeds& seeds) {
    using enum HmcAction;
    for (const u64 segment : {0x200001, 0x200003}) {
        std::vector<u8> input = {raw(Part::Hmc), raw(Replacement::Lru)};
        put(input, HmcStep{.index = 1000, .action = raw(SetRange)});
        for (const HmcAction action : {SetSegment, Write, Read, ChangePage, Read, SetSegment, Read}) {
            put(input, HmcStep{.descriptor = segment, .action = raw(action), .bytes = 7, .value = 5});
        }
        seeds.add(input);
    }
}

}  // namespace stormsim::fuzz::descriptors
