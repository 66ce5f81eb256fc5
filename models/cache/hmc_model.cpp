#include "models/cache/hmc_model.h"

namespace stormsim {
namespace {

SetSegment segment_of(const HmcCommand& command) {
    using hmc::SegmentDescriptor;
    const auto* descriptor = reinterpret_cast<const u8*>(&command.descriptor);
    return {.address = HostAddress{SegmentDescriptor::page_frame.get(descriptor) * hmc::kPageBytes},
            .segment = command.index,
            .valid = SegmentDescriptor::valid.get(descriptor) != 0,
            .direct = SegmentDescriptor::direct.get(descriptor) != 0};
}

HmcAnswer translate(PrivateMemory& memory, const HmcCommand& command) {
    const PrivateAddress address{command.address};
    const auto answer = [&](HmcOutcome outcome, HostAddress host) {
        return HmcAnswer{.tag = command.tag, .outcome = outcome, .address = raw(host)};
    };
    if (command.fetched != 0) {
        const auto host = memory.accept_descriptor(address, command.descriptor);
        return host ? answer(HmcOutcome::Paged, *host) : answer(HmcOutcome::Fault, {});
    }
    using Kind = PrivateMemory::Walk::Kind;
    const PrivateMemory::Walk walk = memory.walk(address);
    switch (walk.kind) {
        case Kind::Direct: return answer(HmcOutcome::Direct, walk.address);
        case Kind::CachedDescriptor: return answer(HmcOutcome::Paged, walk.address);
        case Kind::MissingDescriptor: return answer(HmcOutcome::MissingDescriptor, walk.address);
        default: return answer(HmcOutcome::Fault, {});
    }
}

}  // namespace

HmcReply execute(PrivateMemory& memory, const HmcCommand& command, std::span<u8> data) {
    const FunctionId function = command.function_id;
    const PrivateAddress address{command.address};
    switch (command.op) {
        case HmcOp::SetRange:
            memory.set(function, SetObjectRange{command.first_page, command.count, command.object_type});
            break;
        case HmcOp::SetSegment: memory.set(function, segment_of(command)); break;
        case HmcOp::Forget:
            memory.forget(function, {command.index, command.count}, command.object_type);
            break;
        case HmcOp::ForgetPage: memory.forget_page(function, command.index, command.first_page); break;
        case HmcOp::Locate: {
            const auto found = memory.locate(function, command.object_type, command.index, command.bytes);
            return found ? HmcLocation{.tag = command.tag, .found = 1, .address = raw(*found)}
                         : HmcLocation{.tag = command.tag};
        }
        case HmcOp::Read:
            return memory.read_cached(address, data)
                       ? HmcAnswer{.tag = command.tag, .outcome = HmcOutcome::Hit}
                       : translate(memory, command);
        case HmcOp::Write: {
            const HmcAnswer answer = translate(memory, command);
            if (answer.outcome == HmcOutcome::Direct || answer.outcome == HmcOutcome::Paged) {
                memory.write_cached(address, data);
            }
            return answer;
        }
        case HmcOp::Translate: return translate(memory, command);
        case HmcOp::Fill: memory.write_cached(address, data); break;
    }
    return {};
}

}  // namespace stormsim
