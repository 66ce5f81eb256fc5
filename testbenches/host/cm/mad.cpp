#include "testbenches/host/cm/mad.h"

#include <algorithm>

#include "testbenches/host/cm/mad_formats.h"

namespace stormsim::cm {
namespace {

constexpr u8 kMtuCodeZeroLog2 = 7;
constexpr u8 kExtendedTransport = 3;
constexpr u8 kXrcTransport = 1;

// These two let one list of a message's fields serve both directions.

struct FieldWriter {
    u8* bytes;

    template <class Field, class Value>
    void operator()(Field field, const Value& value) const {
        field.set(bytes, static_cast<u64>(value));
    }
    /// One that a reader ignores.
    template <class Field>
    void fixed(Field field, u64 value) const {
        field.set(bytes, value);
    }
};

struct FieldReader {
    const u8* bytes;

    template <class Field, class Value>
    void operator()(Field field, Value& value) const {
        value = static_cast<Value>(field.get(bytes));
    }
    template <class Field>
    void fixed(Field /*field*/, u64 /*value*/) const {}
};

template <class Pass, class Field>
void pass_mtu(Pass pass, Field field, CmMessage& message) {
    auto code = static_cast<u8>(message.mtu_log2 - kMtuCodeZeroLog2);
    pass(field, code);
    message.mtu_log2 = static_cast<u8>(code + kMtuCodeZeroLog2);
}

template <class Pass>
void pass_transport(Pass pass, CmMessage& message) {
    const bool is_xrc = message.transport == Service::Xrc;
    u8 transport = is_xrc ? kExtendedTransport : raw(message.transport);
    u8 extended = is_xrc ? kXrcTransport : 0;
    pass(ReqFormat::transport, transport);
    pass(ReqFormat::extended_transport, extended);
    if (transport <= raw(Service::Uc)) {
        message.transport = Service{transport};
    } else {
        message.transport =
            transport == kExtendedTransport && extended == kXrcTransport ? Service::Xrc : Service::Ud;
    }
}

template <class Pass>
void pass_req(Pass pass, CmMessage& message) {
    pass(ReqFormat::service, message.service);
    pass(ReqFormat::guid, message.guid);
    pass(ReqFormat::qp, message.qp);
    pass(ReqFormat::responder_resources, message.responder_resources);
    pass(ReqFormat::initiator_depth, message.initiator_depth);
    pass(ReqFormat::remote_timeout, message.remote_timeout);
    pass_transport(pass, message);
    pass(ReqFormat::starting_psn, message.starting_psn);
    pass(ReqFormat::local_timeout, message.local_timeout);
    pass(ReqFormat::retries, message.retries);
    pass.fixed(ReqFormat::partition_key, Bth::kDefaultPartition);
    pass_mtu(pass, ReqFormat::mtu, message);
    pass(ReqFormat::rnr_retries, message.rnr_retries);
    pass(ReqFormat::cm_retries, message.cm_retries);
    pass(ReqFormat::srq, message.has_srq);
    pass.fixed(ReqFormat::lids, ReqFormat::kPermissiveLids);
    pass(ReqFormat::local_gid_high, message.local_gid.high);
    pass(ReqFormat::local_gid_low, message.local_gid.low);
    pass(ReqFormat::remote_gid_high, message.remote_gid.high);
    pass(ReqFormat::remote_gid_low, message.remote_gid.low);
    pass(ReqFormat::flow_label, message.flow_label);
    pass(ReqFormat::traffic_class, message.traffic_class);
    pass(ReqFormat::hop_limit, message.hop_limit);
    pass(ReqFormat::ack_timeout, message.ack_timeout);
}

template <class Pass>
void pass_rep(Pass pass, CmMessage& message) {
    const bool is_xrc = message.transport == Service::Xrc;
    QpNumber qp = is_xrc ? QpNumber{} : message.qp;
    QpNumber xrc_qp = is_xrc ? message.qp : QpNumber{};
    pass(RepFormat::qp, qp);
    pass(RepFormat::xrc_qp, xrc_qp);
    message.qp = qp != QpNumber{} ? qp : xrc_qp;
    message.transport = qp != QpNumber{} ? Service::Rc : Service::Xrc;
    pass(RepFormat::starting_psn, message.starting_psn);
    pass(RepFormat::responder_resources, message.responder_resources);
    pass(RepFormat::initiator_depth, message.initiator_depth);
    pass.fixed(RepFormat::ack_delay, RepFormat::kUsualAckDelay);
    pass(RepFormat::rnr_retries, message.rnr_retries);
    pass(RepFormat::srq, message.has_srq);
    pass(RepFormat::guid, message.guid);
}

template <class Pass>
void pass_rej(Pass pass, CmMessage& message) {
    pass(RejFormat::subject, message.subject);
    pass(RejFormat::reason, message.reason);
    if (message.reason == RejectReason::Timeout) {
        pass.fixed(RejFormat::information_bytes, sizeof message.guid);
        pass(RejFormat::guid, message.guid);
    } else if (message.reason == RejectReason::InvalidMtu) {
        pass.fixed(RejFormat::information_bytes, 1);
        pass_mtu(pass, RejFormat::mtu, message);
    }
}

constexpr bool is_request(MadKind kind) { return kind == MadKind::Req || kind == MadKind::SidrReq; }

template <class Pass>
void pass_body(Pass pass, CmMessage& message) {
    pass(Identifiers::sender, message.kind == MadKind::SidrRep ? message.receiver : message.sender);
    if (!is_request(message.kind) && message.kind != MadKind::SidrRep) {
        pass(Identifiers::receiver, message.receiver);
    }
    switch (message.kind) {
        case MadKind::Req: pass_req(pass, message); break;
        case MadKind::Rep: pass_rep(pass, message); break;
        case MadKind::Rej: pass_rej(pass, message); break;
        case MadKind::Mra:
            pass(MraFormat::subject, message.subject);
            pass(MraFormat::service_timeout, message.local_timeout);
            break;
        case MadKind::Dreq: pass(DreqFormat::qp, message.qp); break;
        case MadKind::SidrReq:
            pass.fixed(SidrReqFormat::partition_key, Bth::kDefaultPartition);
            pass(SidrReqFormat::service, message.service);
            break;
        case MadKind::SidrRep:
            pass(SidrRepFormat::status, message.status);
            pass(SidrRepFormat::qp, message.qp);
            pass(SidrRepFormat::service, message.service);
            pass(SidrRepFormat::queue_key, message.queue_key);
            break;
        default: break;
    }
}

void write_addressing(u8* header, const IpAddressing& addressing) {
    const bool ipv4 = is_ipv4(addressing.source) && is_ipv4(addressing.destination);
    const u64 kept = ipv4 ? ~u32{0} : ~u64{0};
    IpCmHeader::ip_version.set(header, ipv4 ? Ipv4Header::kVersion : Ipv6Header::kVersion);
    IpCmHeader::source_port.set(header, addressing.source_port);
    IpCmHeader::source_high.set(header, addressing.source.high);
    IpCmHeader::source_low.set(header, addressing.source.low & kept);
    IpCmHeader::destination_high.set(header, addressing.destination.high);
    IpCmHeader::destination_low.set(header, addressing.destination.low & kept);
}

std::optional<IpAddressing> read_addressing(const u8* header) {
    const u8 version = IpCmHeader::ip_version.get(header);
    if (IpCmHeader::major_version.get(header) != 0 ||
        (version != Ipv4Header::kVersion && version != Ipv6Header::kVersion)) {
        return std::nullopt;
    }
    const auto address = [&](auto high, auto low) {
        return version == Ipv4Header::kVersion ? mapped(static_cast<Ipv4Address>(low.get(header)))
                                               : IpAddress{high.get(header), low.get(header)};
    };
    return IpAddressing{address(IpCmHeader::source_high, IpCmHeader::source_low),
                        address(IpCmHeader::destination_high, IpCmHeader::destination_low),
                        IpCmHeader::source_port.get(header)};
}

}  // namespace

TimeCode time_code_for(Duration time) {
    constexpr u8 kLongest = 31;
    u8 code = 0;
    while (code < kLongest && duration_of(TimeCode{code}) < time) {
        ++code;
    }
    return TimeCode{code};
}

ServiceId service_for(QpType type, u16 port) {
    constexpr u64 kTcp = 0x0106;
    constexpr u64 kUdp = 0x0111;
    constexpr u64 kInfiniBand = 0x013f;
    const u64 space = type == QpType::Rc ? kTcp : (type == QpType::Ud ? kUdp : kInfiniBand);
    return ServiceId{space << 16U | port};
}

u64 guid_of(MacAddress mac) {
    constexpr u64 kLocallyAdministered = u64{2} << 56U;
    return ((raw(mac) >> 24U << 40U) | u64{0xfffe} << 24U | (raw(mac) & 0xff'ffffU)) ^ kLocallyAdministered;
}

/// Private data ends every message.
u32 most_private_bytes(MadKind kind) {
    constexpr u32 kFieldBytes[] = {92, 222, 148, 196, 224, 220, 224, 216, 136};
    return kFieldBytes[raw(kind) - raw(MadKind::Req)] - (is_request(kind) ? IpCmHeader::kBytes : 0);
}

Mad write_mad(CmMessage message) {
    Mad mad{};
    MadHeader::purpose.set(mad.data(), MadHeader::kCmSend);
    MadHeader::transaction.set(mad.data(), message.transaction);
    MadHeader::attribute.set(mad.data(), raw(message.kind));
    pass_body(FieldWriter{&mad[MadHeader::kBytes]}, message);
    const std::span<u8> room = std::span(mad).last(most_private_bytes(message.kind));
    if (is_request(message.kind) && message.addressing) {
        write_addressing(room.data() - IpCmHeader::kBytes, *message.addressing);
    }
    std::copy_n(message.private_data.begin(), std::min(room.size(), message.private_data.size()),
                room.begin());
    return mad;
}

std::optional<CmMessage> read_mad(std::span<const u8> bytes) {
    if (bytes.size() != kMadBytes || MadHeader::purpose.get(bytes.data()) != MadHeader::kCmSend) {
        return std::nullopt;
    }
    CmMessage message{.kind = MadKind{MadHeader::attribute.get(bytes.data())},
                      .transaction = MadHeader::transaction.get(bytes.data())};
    if (message.kind < MadKind::Req || message.kind > MadKind::SidrRep) {
        return std::nullopt;
    }
    pass_body(FieldReader{&bytes[MadHeader::kBytes]}, message);
    const auto data = bytes.last(most_private_bytes(message.kind));
    if (is_request(message.kind)) {
        message.addressing = read_addressing(data.data() - IpCmHeader::kBytes);
    }
    message.private_data.assign(data.begin(), data.end());
    return message;
}

}  // namespace stormsim::cm
