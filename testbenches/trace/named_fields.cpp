// Names the fields in an edge record's bytes.

#include "models/context/catalogue.h"
#include "models/hsi/everest/rings.h"
#include "models/hsi/everest/slow_path.h"
#include "models/hsi/i40iw/bar.h"
#include "models/hsi/i40iw/events.h"
#include "models/hsi/i40iw/rings.h"
#include "models/hsi/nes/rings.h"
#include "models/hsi/qed/ramrods.h"
#include "models/hsi/qed/rings.h"
#include "models/wire/pfc.h"
#include "testbenches/trace/fields.h"
#include "tlm/pcie/dma_request.h"

namespace stormsim {
namespace {

using Fields = std::vector<NamedField>;

template <class Format, u32 Size = Format::kBytes>
Fields fields_of(std::span<const u8> bytes) {
    Fields fields;
    if (bytes.size() == Size) {
        reflect::for_each_member<Format>([&](const char* name, const auto* field) {
            const auto value = field->get(bytes.data());
            fields.push_back({name, value, sizeof value > sizeof(u32)});
        });
    }
    return fields;
}

Fields doorbell_fields(const Record& record) {
    Fields fields;
    if (const auto doorbell = doorbell_of(record)) {
        for (const FieldInfo& field : message_layouts()[raw(doorbell->kind)].fields) {
            if (!field.name.starts_with("reserved")) {
                fields.push_back({field.name, field.read(doorbell->body), field.bytes > sizeof(u32)});
            }
        }
    }
    return fields;
}

Fields segment_fields(const ParsedSegment& segment) {
    const TcpHeaders& tcp = segment.tcp;
    Fields fields = {{"tcp_flags", raw(tcp.flags)},
                     {"source_port", segment.path.remote_port},
                     {"destination_port", segment.path.local_port},
                     {"sequence", raw(tcp.sequence)},
                     {"acknowledgement", raw(tcp.acknowledgement)},
                     {"window", tcp.window},
                     {"payload_bytes", segment.payload_bytes},
                     {"sack_blocks", segment.options.sack_count}};
    if (tcp.has_timestamps) {
        fields.insert(fields.end(), {{"timestamp", tcp.timestamp}, {"timestamp_echo", tcp.echo}});
    }
    fields.push_back({"checksum_ok", segment.verdict == SegmentVerdict::Tcp});
    return fields;
}

Fields i40iw_write_fields(const Record& record) {
    if (record.cq) {
        return fields_of<i40iw::Cqe>(record.data);
    }
    switch (record.purpose) {
        case Purpose::Event: return fields_of<i40iw::Aeqe>(record.data);
        case Purpose::Notification: return fields_of<i40iw::Ceqe>(record.data);
        case Purpose::Shadow: return fields_of<i40iw::QpShadow, sizeof(u64)>(record.data);
        default: return {};
    }
}

Fields register_fields(const Record& record) {
    namespace bar = i40iw::bar;
    const bar::Registers& registers = record.address < bar::kWindowBytes ? bar::kPhysical : bar::kVirtual;
    const u64 offset = record.address % bar::kWindowBytes;
    constexpr u32 kSize = bar::kRegisterBytes;
    return offset == registers.control_tail     ? fields_of<bar::ControlIndex, kSize>(record.data)
           : offset == registers.control_status ? fields_of<bar::ControlStatus, kSize>(record.data)
           : offset == registers.control_errors ? fields_of<bar::ControlErrors, kSize>(record.data)
                                                : Fields();
}

void add_extended_fields(const ParsedFrame& parsed, Fields& fields) {
    const TransportHeaders& headers = parsed.headers;
    const ExtendedHeaders& extended = parsed.extended;
    const Service service = service_of(headers.opcode);
    const Opcode operation = operation_of(headers.opcode);
    if (service == Service::Ud) {
        fields.insert(fields.end(), {{"queue_key", raw(headers.key)}, {"source_qp", extended.queue}});
    } else if (service == Service::Xrc && !is_response(operation)) {
        fields.push_back({"srq", extended.queue});
    }
    if (has_reth(operation) || is_atomic(operation)) {
        fields.insert(fields.end(),
                      {{"remote_address", raw(headers.address), true}, {"remote_key", raw(headers.key)}});
    }
    if (has_reth(operation)) {
        fields.push_back({"dma_bytes", headers.dma_bytes});
    } else if (is_atomic(operation)) {
        fields.insert(fields.end(),
                      {{"operand", extended.operand, true}, {"compare", extended.compare, true}});
    } else if (has_aeth(operation)) {
        fields.insert(fields.end(), {{"syndrome", raw(headers.syndrome)}, {"msn", headers.msn}});
    }
    if (operation == Opcode::AtomicAcknowledge) {
        fields.push_back({"original", extended.operand, true});
    } else if (has_immediate(operation) || has_ieth(operation)) {
        fields.push_back({has_ieth(operation) ? "invalidated_key" : "immediate", extended.immediate});
    }
}

Fields frame_fields(std::span<const u8> frame) {
    if (const auto quanta = pause_quanta(frame)) {
        return {{"pause_quanta", *quanta}};
    }
    if (const std::optional<PauseRequest> request = pause_request(frame)) {
        return {{"stopped_priorities", request->stopped()}};
    }
    const FrameView view = view_frame(frame);
    if (view.parsed.verdict != FrameVerdict::Roce) {
        return {};
    }
    const TransportHeaders& headers = view.parsed.headers;
    Fields fields = {{"opcode", raw(headers.opcode)},  {"destination_qp", raw(view.parsed.qp)},
                     {"psn", raw(headers.psn)},        {"ack_request", headers.ack_request},
                     {"solicited", headers.solicited}, {"payload_bytes", headers.payload_bytes}};
    add_extended_fields(view.parsed, fields);
    fields.push_back({"icrc_ok", view.icrc_ok});
    return fields;
}

}  // namespace

std::vector<NamedField> named_fields(const Record& record) {
    if (record.channel == Channel::Mmio) {
        return doorbell_fields(record);
    }
    if (is_frame(record.channel)) {
        const std::optional<ParsedSegment> segment = segment_of(record);
        return segment ? segment_fields(*segment) : frame_fields(record.data);
    }
    if (record.channel != Channel::DmaWrite) {
        return record.channel == Channel::Register ? register_fields(record) : Fields();
    }
    if (record.personality == Personality::I40iw) {
        return i40iw_write_fields(record);
    }
    if (record.personality == Personality::Everest) {
        return record.purpose == Purpose::Completion ? fields_of<everest::Cqe>(record.data)
               : record.purpose == Purpose::Status   ? fields_of<everest::StatusBlock>(record.data)
                                                     : Fields();
    }
    switch (record.purpose) {
        case Purpose::Completion:
            return record.personality == Personality::Nes ? fields_of<nes::Cqe>(record.data)
                                                          : fields_of<qed::Cqe>(record.data);
        case Purpose::Event: return fields_of<qed::Event>(record.data);
        case Purpose::Status: return fields_of<qed::StatusBlock>(record.data);
        default: return {};
    }
}

}  // namespace stormsim
