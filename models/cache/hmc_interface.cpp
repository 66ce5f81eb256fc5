#include "models/cache/hmc_interface.h"

#include <bit>

#include "models/cache/private_memory.h"
#include "models/context/describe.h"

namespace stormsim {
namespace {

template <class Flag>
u64 position_of(Flag flag) {
    u64 word = 0;
    flag.set(reinterpret_cast<u8*>(&word), 1);
    return std::countr_zero(word);
}

}  // namespace

HmcCommand hmc_command(FunctionId function, const SetObjectRange& range) {
    const u32 bytes = raw(range.type) < hmc::kObjectTypes ? hmc::bytes_of(range.type) : 1;
    return {.op = HmcOp::SetRange,
            .function_id = function,
            .object_type = range.type,
            .size_log2 = static_cast<u8>(std::countr_zero(bytes)),
            .count = range.count,
            .first_page = range.first_page};
}

HmcCommand hmc_command(FunctionId function, const SetSegment& segment) {
    HmcCommand command{.op = HmcOp::SetSegment, .function_id = function, .index = segment.segment};
    auto* descriptor = reinterpret_cast<u8*>(&command.descriptor);
    hmc::SegmentDescriptor::valid.set(descriptor, segment.valid ? 1 : 0);
    hmc::SegmentDescriptor::direct.set(descriptor, segment.direct ? 1 : 0);
    hmc::SegmentDescriptor::page_frame.set(descriptor, raw(segment.address) / hmc::kPageBytes);
    return command;
}

HmcCommand hmc_command(FunctionId function, const ForgetPageList& range) {
    return hmc_command(function, ForgetObjects{range.first, range.count, hmc::Object::PageAddress});
}

HmcCommand hmc_command(FunctionId function, const ForgetObjects& range) {
    return {.op = HmcOp::Forget,
            .function_id = function,
            .object_type = range.type,
            .index = range.first,
            .count = range.count};
}

HmcCommand hmc_command(FunctionId function, const ForgetDescriptor& descriptor) {
    return {.op = HmcOp::ForgetPage,
            .function_id = function,
            .index = descriptor.segment,
            .first_page = descriptor.page};
}

const Interface& hmc_interface() {
    static const Interface kInterface{
        .name = "hmc",
        .channels = {{"command", Flow::In, describe<HmcCommand>(), Framing::Last, kHmcDataBytes},
                     {"location", Flow::Out, describe<HmcLocation>()},
                     {"answer", Flow::Out, describe<HmcAnswer>(), Framing::Keep, kHmcDataBytes}},
        .settings = {"hmc.cache_size", "hmc.descriptor_entries", "hmc.ways", "hmc.policy", "hmc.latency"},
        .constants = {{"Functions", PrivateMemory::kFunctions},
                      {"ObjectTypes", hmc::kObjectTypes},
                      {"Segments", hmc::kMostSegments},
                      {"PagesPerSegment", hmc::kPagesPerSegment},
                      {"PageBytes", hmc::kPageBytes},
                      {"LineBytes", PrivateMemory::kLineBytes},
                      {"DataBytes", kHmcDataBytes},
                      {"DescriptorBytes", hmc::PageDescriptor::kBytes},
                      {"DescriptorValidBit", position_of(hmc::SegmentDescriptor::valid)},
                      {"DescriptorDirectBit", position_of(hmc::SegmentDescriptor::direct)},
                      {"OpSetRange", raw(HmcOp::SetRange)},
                      {"OpSetSegment", raw(HmcOp::SetSegment)},
                      {"OpForget", raw(HmcOp::Forget)},
                      {"OpLocate", raw(HmcOp::Locate)},
                      {"OpRead", raw(HmcOp::Read)},
                      {"OpWrite", raw(HmcOp::Write)},
                      {"OpTranslate", raw(HmcOp::Translate)},
                      {"OpFill", raw(HmcOp::Fill)},
                      {"OpForgetPage", raw(HmcOp::ForgetPage)},
                      {"PolicyLru", raw(Replacement::Lru)},
                      {"PolicyFifo", raw(Replacement::Fifo)},
                      {"PolicyRandom", raw(Replacement::Random)},
                      {"FirstRandomState", kFirstRandomState},
                      {"OutcomeFault", raw(HmcOutcome::Fault)},
                      {"OutcomeHit", raw(HmcOutcome::Hit)},
                      {"OutcomeDirect", raw(HmcOutcome::Direct)},
                      {"OutcomePaged", raw(HmcOutcome::Paged)},
                      {"OutcomeMissingDescriptor", raw(HmcOutcome::MissingDescriptor)}}};
    return kInterface;
}

}  // namespace stormsim
