#include "tlm/ethernet/crc_engine.h"

#include <cstring>

#include "models/wire/checksums.h"
#include "models/wire/headers.h"

namespace stormsim {
namespace {

/// Covers the frame's RoCE packet with its ICRC, or nothing if it has none.
CrcRequest request_to_check(std::span<const u8> frame) {
    const std::span<const u8> packet = roce_packet(frame);
    const auto start = static_cast<u32>(packet.empty() ? 0 : packet.data() - frame.data());
    return {.start = start, .stop = start + static_cast<u32>(packet.size()), .kind = CrcKind::Icrc};
}

CrcRequest request_to_seal(std::span<const u8> frame) {
    return {.start = EthernetHeader::kBytes, .stop = icrc_offset(frame), .kind = CrcKind::Icrc};
}

}  // namespace

CrcEngine::CrcEngine(const sc_core::sc_module_name& name, const ChipConfig& config, const Probes& probes)
    : sc_module(name),
      probes_(probes),
      width_(config.crc.width),
      clock_(config.core.clock),
      transmit_rtl_("transmit_clock", clock_,
                    [this](Frame& frame, const CrcResult& result, Duration start) {
                        std::memcpy(&frame.bytes[icrc_offset(frame.bytes)], &result.crc, kIcrcBytes);
                        finish(Direction::Outbound, frame, {start, now()});
                        transmit.respond(frame);
                    }),
      receive_rtl_("receive_clock", clock_, [this](CrcCheck& job, const CrcResult& result, Duration start) {
          job.parsed = parse_frame(job.frame->bytes, result.good != 0);
          finish(Direction::Inbound, *job.frame, {start, now()});
          receive.respond(job);
      }) {}

void CrcEngine::use_rtl(const BoundaryFactory& make) {
    transmit_rtl_.attach(make("crc", "transmit"));
    receive_rtl_.attach(make("crc", "receive"));
}

bool CrcEngine::seal(Frame& frame) {
    if (transmit_rtl_.in_the_loop()) {
        transmit_rtl_.start(request_to_seal(frame.bytes), frame.bytes, frame);
        return false;
    }
    if (transmit_rtl_.is_attached()) {
        const CrcRequest request = request_to_seal(frame.bytes);
        // The buffer's last use must not show in reports.
        std::memset(&frame.bytes[request.stop], 0, kIcrcBytes);
        transmit_rtl_.mirror(request, frame.bytes, crc_result(request, frame.bytes));
    }
    write_icrc(frame.bytes);
    occupy(Direction::Outbound, frame);
    return true;
}

bool CrcEngine::verify(CrcCheck& check) {
    const std::span<const u8> bytes = check.frame->bytes;
    if (receive_rtl_.in_the_loop()) {
        receive_rtl_.start(request_to_check(bytes), bytes, check);
        return false;
    }
    check.parsed = parse_frame(bytes);
    if (receive_rtl_.is_attached()) {
        const CrcRequest request = request_to_check(bytes);
        CrcResult model = crc_result(request, bytes);
        model.good = check.parsed.verdict == FrameVerdict::BadIcrc ? 0 : 1;  // What the chip acts on
        receive_rtl_.mirror(request, bytes, model);
    }
    occupy(Direction::Inbound, *check.frame);
    return true;
}

void CrcEngine::occupy(Direction direction, Frame& frame) {
    const Duration length = Cycles(divide_up<u64>(frame.bytes.size(), width_.count())) / clock_;
    const Duration end =
        (direction == Direction::Outbound ? transmit_path_ : receive_path_).occupy(now(), length);
    finish(direction, frame, {end - length, end});
}

void CrcEngine::finish(Direction direction, Frame& frame, TimeSpan span) const {
    frame.ready = span.end;
    if (probes_.activity != nullptr) {
        probes_.activity->crc_computed(span, direction, Bytes(frame.bytes.size()));
    }
}

CrcStatistics CrcEngine::statistics() const {
    if (transmit_rtl_.in_the_loop()) {
        return {.transmit_utilization = transmit_rtl_.utilization(),
                .receive_utilization = receive_rtl_.utilization()};
    }
    return {.transmit_utilization = transmit_path_.share(now()),
            .receive_utilization = receive_path_.share(now())};
}

}  // namespace stormsim
