#include "models/doorbell/doorbell.h"
#include "models/hsi/everest/bar.h"

namespace stormsim::everest {

std::optional<Doorbell> decode_bar_write(u64 offset, u64 value, u32 bytes) {
    const auto* data = reinterpret_cast<const u8*>(&value);
    if (offset == bar::kSelect && bytes == sizeof value) {
        return Doorbell::for_function(SetPersonality{Personality::Everest});
    }
    if (QueueDoorbell::connection_type.get(data) != kRdmaConnectionType) {
        return std::nullopt;
    }
    if (const auto qp = register_in(offset, bar::kQueueDoorbells, kMostQps);
        qp && bytes == QueueDoorbell::kBytes) {
        const u32 producer = QueueDoorbell::producer.get(data);
        return QueueDoorbell::receive.get(data) != 0
                   ? Doorbell::of(ObjectType::IwarpQp, *qp, ReceiveDoorbell{producer})
                   : Doorbell::of(ObjectType::IwarpQp, *qp, SendDoorbell{producer});
    }
    if (const auto cq = register_in(offset, bar::kCqDoorbells, kMostCqs); cq && bytes == CqDoorbell::kBytes) {
        return Doorbell::of(
            ObjectType::Cq, *cq,
            CompletionDoorbell{CqDoorbell::consumer.get(data), CqDoorbell::arm_any.get(data) != 0,
                               CqDoorbell::arm_solicited.get(data) != 0});
    }
    return std::nullopt;
}

}  // namespace stormsim::everest
