#include "testbenches/replay/hosted_labels.h"

#include <algorithm>

namespace stormsim {

void HostedLabels::learn(const Message& input) {
    const ObjectId& object = input.header.object;
    if (is<XstormCreateHostedQp>(input)) {
        const HostedQpSettings& settings = input.body<XstormCreateHostedQp>().settings;
        qps_[{object.function, object.index}] = {settings.extras};
        for (const CqNumber cq : {settings.qp.send_cq, settings.qp.receive_cq}) {
            if (settings.extras.largest_datagram != 0) {
                datagram_cqs_.emplace(object.function, raw(cq));
            }
        }
    } else if (is<CreateShadowedCq>(input)) {
        datagram_cqs_.erase({object.function, object.index});
    } else if (is<TstormOffload>(input)) {
        const OffloadSettings& settings = input.body<TstormOffload>().settings;
        if (const auto found = qps_.find({object.function, settings.exception_qp});
            found != qps_.end() && settings.reassembly_bytes == 0) {
            found->second.repairs = true;
        }
    } else if (is<CreateEventQueue>(input)) {
        const EventQueueSettings& settings = input.body<CreateEventQueue>().settings;
        const bool is_ceq = settings.kind == EventQueueKind::Completion;
        event_rings_[{object.function, settings.kind, is_ceq ? settings.ceq : u8{0}}] = {
            settings.ring, u64{settings.entries} * (is_ceq ? i40iw::Ceqe::kBytes : i40iw::Aeqe::kBytes),
            is_ceq ? Purpose::Notification : Purpose::Event};
    }
}

const HostedLabels::Qp* HostedLabels::qp_of(const ObjectId& object) const {
    const auto found = is_qp(object.type) ? qps_.find({object.function, object.index}) : qps_.end();
    return found != qps_.end() ? &found->second : nullptr;
}

Purpose HostedLabels::purpose_of_function_write(u64 address) const {
    for (const auto& [name, ring] : event_rings_) {
        if (address - raw(ring.base) < ring.bytes) {
            return ring.purpose;
        }
    }
    return Purpose::Raw;
}

/// A datagram QP does what the function's raw queue does on other personalities, and is labelled alike.
bool HostedLabels::label_transfer(Record& record, Traffic traffic, const ObjectId& object) const {
    const Qp* const qp = qp_of(object);
    const bool is_write = record.channel == Channel::DmaWrite;
    if (qp != nullptr && is_write && record.address == raw(qp->extras.frame_buffer)) {
        record.purpose = Purpose::Raw;
        return true;
    }
    if (record.personality != Personality::I40iw ||
        (traffic != Traffic::Ring && traffic != Traffic::Payload)) {
        return false;
    }
    const bool is_datagram = qp != nullptr && qp->extras.largest_datagram != 0;
    if (!is_write) {
        record.purpose = traffic == Traffic::Payload ? Purpose::Payload : Purpose::Ring;
        return is_datagram;
    }
    if (qp != nullptr && traffic == Traffic::Ring && record.address == raw(qp->extras.send_shadow)) {
        record.purpose = Purpose::Shadow;
        record.qp = is_datagram ? std::nullopt : std::optional(qp_number(object.index));
    } else if (is_datagram) {
        record.purpose = qp->repairs ? Purpose::Repair : Purpose::Raw;
    } else if (object.type == ObjectType::Cq &&
               (object.index == 0 || datagram_cqs_.contains({object.function, object.index}))) {
        record.purpose = Purpose::Event;
        record.cq = CqNumber{object.index};
    } else if (object.type == ObjectType::Function) {
        record.purpose = purpose_of_function_write(record.address);
    } else if (object.type != ObjectType::Cq && traffic == Traffic::Ring) {
        record.purpose = Purpose::Raw;
    } else {
        return false;
    }
    return true;
}

std::optional<HostedLabels::Signature> HostedLabels::signature_of(std::span<const u8> start_of_frame) {
    constexpr u32 kTypeOffset = 12;
    constexpr u32 kTagBytes = 4;
    constexpr u32 kIpv6Bytes = 40;
    constexpr u32 kShortest = kTypeOffset + kTagBytes + 4;
    if (start_of_frame.size() < kShortest) {
        return std::nullopt;
    }
    const auto type_at = [&](u32 at) { return u32{start_of_frame[at]} << 8U | start_of_frame[at + 1]; };
    const u32 type = kTypeOffset + (type_at(kTypeOffset) == 0x8100 ? kTagBytes : 0);
    const u32 ip = type + 2;
    const u32 tcp = ip + (type_at(type) == 0x86dd ? kIpv6Bytes : 4U * (start_of_frame[ip] & 15U));
    Signature signature{};
    if (tcp + signature.size() > start_of_frame.size()) {
        return std::nullopt;
    }
    std::copy_n(&start_of_frame[tcp], signature.size(), signature.begin());
    return signature;
}

void HostedLabels::note_transfer(const Record& record, const ObjectId& object) {
    const Qp* const qp = qp_of(object);
    if (record.channel != Channel::DmaRead || record.purpose != Purpose::Payload || record.qp ||
        (qp != nullptr && qp->repairs)) {
        return;
    }
    if (const std::optional<Signature> signature = signature_of(record.data)) {
        host_frames_.push_back(*signature);
    }
    if (host_frames_.size() > kMostHostFrames) {
        host_frames_.pop_front();
    }
}

bool HostedLabels::take_host_frame(std::span<const u8> frame) {
    const auto found = std::ranges::find(host_frames_, signature_of(frame));
    if (found == host_frames_.end()) {
        return false;
    }
    // Frames leave in the order of their reads, so those before it never will.
    host_frames_.erase(host_frames_.begin(), std::next(found));
    return true;
}

}  // namespace stormsim
