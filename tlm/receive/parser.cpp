#include "tlm/receive/parser.h"

namespace stormsim {
namespace {

/// The default partition, of which a full and a limited member may both talk to us.
constexpr u16 kPartition = 0x7fff;

}  // namespace

Parser::Parser(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric)
    : sc_module(name),
      latency_(config.parser.latency / config.core.clock),
      port_(fabric, {}, {}, [this] { deliver_ready(); }) {}

bool Parser::accept(Frame& frame) {
    CrcCheck& check = checked_.emplace_back();
    check.frame = &frame;
    if (crc.send(check)) {
        take_verdict(check);
    }
    return true;
}

void Parser::take_verdict(const CrcCheck& check) {
    check.frame->ready += latency_;
    if (++verdicts_ == 1) {
        alarm_.ring_at(check.frame->ready);
    }
}

void Parser::deliver_ready() {
    pump_([this] {
        while (verdicts_ > 0 && port_.has_room(Lane::TstormPackets)) {
            if (const Duration ready = checked_.front().frame->ready; ready > now()) {
                alarm_.ring_at(ready);
                return;
            }
            deliver(checked_.front());
            checked_.pop_front();
            --verdicts_;
        }
    });
}

bool Parser::is_for_us(const ParsedFrame& parsed) const {
    return parsed.verdict == FrameVerdict::Roce && parsed.destination == mac->address() &&
           (parsed.partition_key & kPartition) == kPartition && index_of(parsed.qp) < kMostQps;
}

void Parser::deliver(const CrcCheck& check) {
    Frame& frame = *check.frame;
    const ParsedFrame& parsed = check.parsed;
    const Probes& probes = port_.probes();
    if (probes.activity != nullptr) {
        probes.activity->frame_parsed({frame.ready - latency_, now()}, parsed);
    }
    if (!is_for_us(parsed)) {
        ++(parsed.verdict == FrameVerdict::BadIcrc ? counts_.crc_errors : counts_.discarded);
        frames->release(frame.handle);
        return;
    }
    ++counts_.packets;
    frame.payload_offset = parsed.payload_offset;
    frame.payload_bytes = parsed.headers.payload_bytes;
    PathTag* const tag =
        probes.path != nullptr ? probes.path->frame_parsed(parsed.headers, frame.arrived) : nullptr;
    FrameHandle handle = frame.handle;
    if (frame.payload_bytes == 0) {
        frames->release(handle);
        handle = FrameHandle::None;
    }
    port_.post({.index = index_of(parsed.qp), .type = ObjectType::Qp},
               PacketArrived{parsed.headers, handle, parsed.source.ip}, parsed.traffic_class, tag);
}

std::string Parser::waiting() const {
    return verdicts_ == 0 ? "" : std::to_string(verdicts_) + " frames wait for room in tstorm packets";
}

}  // namespace stormsim
