#include "models/doorbell/doorbell.h"
#include "models/hsi/nes/bar.h"

namespace stormsim::nes {

std::optional<Doorbell> decode_bar_write(u64 offset, u64 value, u32 bytes) {
    const auto* data = reinterpret_cast<const u8*>(&value);
    if (offset == bar::kSelect && bytes == sizeof value) {
        return Doorbell::for_function(SetPersonality{Personality::Nes});
    }
    if (const u32 qp = bar::QueueDoorbell::qp.get(data);
        offset == bar::kQueueDoorbell && bytes == bar::QueueDoorbell::kBytes && qp < kMostQps) {
        const u32 count = bar::QueueDoorbell::count.get(data);
        return bar::QueueDoorbell::send.get(data) != 0
                   ? Doorbell::of(ObjectType::IwarpQp, qp, SendCountDoorbell{count})
                   : Doorbell::of(ObjectType::IwarpQp, qp, ReceiveCountDoorbell{count});
    }
    using Cq = bar::CqDoorbell;
    if (offset == bar::kCqDoorbell && bytes == Cq::kBytes && Cq::increment_select.get(data) == 0 &&
        Cq::reset.get(data) == 0) {
        return Doorbell::of(ObjectType::Cq, Cq::cq.get(data),
                            CqCountDoorbell{static_cast<u16>(Cq::count.get(data)), Cq::arm_any.get(data) != 0,
                                            Cq::arm_solicited.get(data) != 0});
    }
    return std::nullopt;
}

}  // namespace stormsim::nes
