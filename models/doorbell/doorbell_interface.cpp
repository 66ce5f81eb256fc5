#include "models/doorbell/doorbell_interface.h"

#include <algorithm>
#include <cstddef>

#include "models/context/describe.h"
#include "models/hsi/everest/bar.h"
#include "models/hsi/qed/bar.h"
#include "models/hsi/verbs.h"

namespace stormsim {
namespace {

struct DoorbellForm {
    MessageKind kind;
    u8 body_bytes;
    ObjectType type;
    u32 objects;
};

template <class Body>
constexpr DoorbellForm form_of(ObjectType type = ObjectType::Function, u32 objects = 1) {
    return {kKindOf<Body>, sizeof(Body), type, objects};
}

constexpr DoorbellForm kDoorbellForms[] = {form_of<SendDoorbell>(ObjectType::Qp, kMostQps),
                                           form_of<ReceiveDoorbell>(ObjectType::Qp, kMostQps),
                                           form_of<CompletionDoorbell>(ObjectType::Cq, kMostCqs),
                                           form_of<SetMacAddress>(),
                                           form_of<SetIpAddress>(),
                                           form_of<SetControlRing>(),
                                           form_of<ControlDoorbell>(),
                                           form_of<EventDoorbell>(),
                                           form_of<NotificationDoorbell>(),
                                           form_of<ForgetPageList>(),
                                           form_of<SetObjectRange>(),
                                           form_of<SetSegment>(),
                                           form_of<SetPersonality>()};

std::optional<HeadFault> fault_in_body(const DoorbellHead& head) {
    const Doorbell doorbell = doorbell_of(head);
    const auto are_flags = [&](std::size_t one, std::size_t other) {
        return (doorbell.body[one] | doorbell.body[other]) <= 1;
    };
    if (head.kind == kKindOf<CompletionDoorbell> &&
        !are_flags(offsetof(CompletionDoorbell, arm_any), offsetof(CompletionDoorbell, arm_solicited))) {
        return HeadFault{"body_low", "flags of 0 or 1", head.body_low};
    }
    if (head.kind == kKindOf<SetObjectRange> &&
        doorbell.body[offsetof(SetObjectRange, type)] >= hmc::kObjectTypes) {
        return HeadFault{"body_high", "a type of object that the HMC has", head.body_high};
    }
    if (head.kind == kKindOf<SetPersonality> && doorbell.body[0] > raw(Personality::Everest)) {
        return HeadFault{"body_low", "a personality that the chip has", head.body_low};
    }
    if (head.kind == kKindOf<SetSegment>) {
        u32 segment = 0;
        std::memcpy(&segment, &doorbell.body[offsetof(SetSegment, segment)], sizeof segment);
        if (segment >= hmc::kMostSegments ||
            !are_flags(offsetof(SetSegment, valid), offsetof(SetSegment, direct))) {
            return HeadFault{"body_high", "a segment that exists, and flags of 0 or 1", head.body_high};
        }
    }
    return std::nullopt;
}

}  // namespace

DoorbellHead head_of(const Doorbell& doorbell) {
    DoorbellHead head{.index = doorbell.object.index,
                      .object_type = doorbell.object.type,
                      .kind = doorbell.kind,
                      .body_bytes = doorbell.body_bytes};
    std::memcpy(&head.body_low, &doorbell.body[0], sizeof(u64));
    std::memcpy(&head.body_high, &doorbell.body[sizeof(u64)], sizeof(u64));
    return head;
}

Doorbell doorbell_of(const DoorbellHead& head) {
    Doorbell doorbell{{.index = head.index, .type = head.object_type}, head.kind, head.body_bytes};
    std::memcpy(&doorbell.body[0], &head.body_low, sizeof(u64));
    std::memcpy(&doorbell.body[sizeof(u64)], &head.body_high, sizeof(u64));
    return doorbell;
}

std::optional<HeadFault> fault_in(const DoorbellHead& head) {
    const auto* form = std::ranges::find(kDoorbellForms, head.kind, &DoorbellForm::kind);
    if (form == std::end(kDoorbellForms)) {
        return HeadFault{"kind", "that of a doorbell", raw(head.kind)};
    }
    if (head.object_type != form->type && !(is_qp(head.object_type) && is_qp(form->type))) {
        return HeadFault{"object_type", "the one that its kind has", raw(head.object_type)};
    }
    if (head.body_bytes != form->body_bytes) {
        return HeadFault{"body_bytes", "the size that its kind has", head.body_bytes};
    }
    if (head.index >= form->objects) {
        return HeadFault{"index", "that of an object which can exist", head.index};
    }
    return fault_in_body(head);
}

const Interface& doorbell_interface() {
    namespace bar = qed::bar;
    static const Interface kInterface{
        .name = "doorbell",
        .channels = {{"write", Flow::In, describe<DoorbellWrite>()},
                     {"receipt", Flow::Out, describe<DoorbellReceipt>()},
                     {"head", Flow::OutOnGrant, describe<DoorbellHead>()}},
        .settings = {"doorbell.fifo", "doorbell.service", "doorbell.aggregation"},
        .constants = {{"BarSendDoorbell", bar::kSendDoorbell},
                      {"BarCqDoorbell", bar::kCqDoorbell},
                      {"BarReceiveDoorbell", bar::kReceiveDoorbell},
                      {"BarMacAddress", bar::kMacAddress},
                      {"BarIpAddress", bar::kIpAddress},
                      {"BarControlRing", bar::kControlRing},
                      {"BarControlProducer", bar::kControlProducer},
                      {"BarEventConsumer", bar::kEventConsumer},
                      {"BarNotificationConsumer", bar::kNotificationConsumer},
                      {"BarForgetPageList", bar::kForgetPageList},
                      {"BarObjectRanges", bar::kObjectRanges},
                      {"BarSegments", bar::kSegments},
                      {"ObjectRanges", hmc::kObjectTypes},
                      {"Segments", hmc::kMostSegments},
                      {"CommandSet", raw(qed::AggregationCommand::Set)},
                      {"OutcomeQueued", raw(DoorbellOutcome::Queued)},
                      {"OutcomeMerged", raw(DoorbellOutcome::Merged)},
                      {"OutcomeIgnored", raw(DoorbellOutcome::Ignored)},
                      {"BarIwarpPage", bar::kIwarpPage},
                      {"BarIwarpReceiveDoorbell", bar::kIwarpReceiveDoorbell},
                      {"BarIwarpFlagDoorbell", bar::kIwarpFlagDoorbell},
                      {"ReceiveFlag", qed::kReceiveFlag},
                      {"BarEverestSelect", everest::bar::kSelect},
                      {"BarEverestQueues", everest::bar::kQueueDoorbells},
                      {"BarEverestCqs", everest::bar::kCqDoorbells},
                      {"EverestConnectionType", everest::kRdmaConnectionType},
                      {"EverestPersonality", raw(Personality::Everest)}}};
    return kInterface;
}

}  // namespace stormsim
