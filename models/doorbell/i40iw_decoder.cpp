#include "models/doorbell/doorbell.h"
#include "models/hsi/i40iw/bar.h"

namespace stormsim::i40iw {
namespace {

template <class Body>
std::optional<Doorbell> for_cq(const u8* data) {
    const u32 cq = bar::CqDoorbell::cq.get(data);
    return cq < kMostCqs ? std::optional(Doorbell::of(ObjectType::Cq, cq, Body{})) : std::nullopt;
}

std::optional<Doorbell> decode_in_window(const bar::Registers& registers, u64 offset, u32 value) {
    const auto* data = reinterpret_cast<const u8*>(&value);
    if (offset == registers.send_doorbell || offset == registers.user_page + bar::kUserSendDoorbell) {
        const u32 qp = bar::QpDoorbell::qp.get(data);
        return qp < kMostQps ? std::optional(Doorbell::of(ObjectType::IwarpQp, qp, SendDoorbell{0}))
                             : std::nullopt;
    }
    if (offset == registers.cq_arm || offset == registers.user_page + bar::kUserCqArm) {
        return for_cq<ArmCq>(data);
    }
    if (offset == registers.cq_ack) {
        return for_cq<CqEventConsumed>(data);
    }
    if (offset == registers.events_returned) {
        return Doorbell::for_function(EventsReturned{value});
    }
    if (offset == registers.control_head) {
        return Doorbell::for_function(ControlHead{bar::ControlIndex::index.get(data)});
    }
    if (offset == registers.control_context_low || offset == registers.control_context_high) {
        return Doorbell::for_function(ControlContextHalf{value, offset == registers.control_context_high});
    }
    return std::nullopt;
}

/// The function whose page descriptors a write to `offset` invalidates.
std::optional<FunctionId> forgetting_function(u64 offset) {
    if (offset == bar::kForgetDescriptor) {
        return FunctionId{0};
    }
    const auto other =
        register_in(offset, bar::kForgetVirtualDescriptor, bar::kFunctions - 1, bar::kRegisterBytes);
    return other ? std::optional(static_cast<FunctionId>(*other + 1)) : std::nullopt;
}

}  // namespace

std::optional<Doorbell> decode_bar_write(u64 offset, u64 value, u32 bytes) {
    if (bytes != bar::kRegisterBytes || offset / bar::kWindowBytes >= bar::kFunctions) {
        return std::nullopt;
    }
    if (const auto function = forgetting_function(offset)) {
        const auto* data = reinterpret_cast<const u8*>(&value);
        Doorbell doorbell = Doorbell::for_function(
            ForgetDescriptor{bar::DescriptorName::segment.get(data), bar::DescriptorName::page.get(data)});
        doorbell.object.function = *function;
        return doorbell;
    }
    const auto function = static_cast<FunctionId>(offset / bar::kWindowBytes);
    std::optional<Doorbell> doorbell =
        decode_in_window(bar::registers_of(function), offset % bar::kWindowBytes, static_cast<u32>(value));
    if (doorbell) {
        doorbell->object.function = function;
    }
    return doorbell;
}

}  // namespace stormsim::i40iw
