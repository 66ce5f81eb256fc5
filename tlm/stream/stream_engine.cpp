#include "tlm/stream/stream_engine.h"

#include <bit>
#include <stdexcept>

#include "models/wire/mpa.h"
#include "models/wire/segment.h"
#include "tlm/stream/fpdu_view.h"

namespace stormsim {
namespace {

/// Commands may come from a user's microcode, so their sizes are not trusted.
void require_run(bool consistent) {
    if (!consistent) {
        throw std::runtime_error("Tstorm named bytes that its segment or its reassembly ring cannot hold");
    }
}

}  // namespace

StreamEngine::StreamEngine(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric)
    : sc_module(name),
      config_(config.stream_engine),
      latency_(config.stream_engine.latency / config.core.clock),
      port_(
          fabric, {Lane::StreamEngine}, [this](Envelope& envelope) { receive(envelope); },
          [this] { advance(); }) {}

void StreamEngine::receive(Envelope& envelope) {
    const Message& message = envelope.message;
    if (is<ReportFpdu>(message)) {
        report(message);
        port_.recycle(envelope);
        return;
    }
    const bool spills = is<SpillSegment>(message);
    Job& job = jobs_.take();
    job.header = message.header;
    job.command = spills ? Deframe{message.body<SpillSegment>().run, message.body<SpillSegment>().frame}
                         : message.body<Deframe>();
    job.received = now();
    job.unfinished = 0;
    job.ok = true;
    port_.recycle(envelope);
    RingRun& run = job.command.run;
    require_run(std::has_single_bit(run.ring_bytes) && run.bytes > 0 && run.bytes <= run.ring_bytes &&
                job.command.framing.phase % 4 == 0);
    if (spills) {
        ++counts_.spilled_segments;
        counts_.bytes_spilled += Bytes(run.bytes);
        transfer(job, DmaKind::Write, source_of(job));
        return;
    }
    if (job.command.frame == FrameHandle::None) {
        run.bytes =
            std::min(run.bytes, std::max(static_cast<u32>(config_.batch.count()), job.command.least_bytes));
    }
    waiting_.push(job);
    advance();
}

/// The frame itself may be gone, or have been several, so one is made anew. It ends with what was shown.
void StreamEngine::report(const Message& message) {
    const auto& shown = message.body<ReportFpdu>();
    const DdpHeader& header = shown.fpdu.header;
    const std::span payload(reinterpret_cast<const u8*>(shown.fpdu.words),
                            std::min(shown.payload_bytes, kMostTerminateBytes));
    std::vector<u8> fpdu;
    append_fpdu(fpdu, header, payload, {});
    fpdu.resize(payload_offset(header) + payload.size());
    fpdu[0] = static_cast<u8>(header.ulpdu_bytes >> 8U);
    fpdu[1] = static_cast<u8>(header.ulpdu_bytes);
    const TcpPath& own = shown.path;
    const Segment segment{.path = {.local = own.remote,
                                   .remote = own.local,
                                   .local_port = own.remote_port,
                                   .remote_port = own.local_port},
                          .local_mac = own.remote_mac,
                          .tcp = {.flags = TcpFlags::Ack}};
    Job& job = jobs_.take();
    job.header = message.header;
    job.bytes = segment_frame(segment, fpdu);
    const auto bytes = static_cast<u32>(job.bytes.size());
    job.command = {.run = {.ring = shown.address, .ring_bytes = bytes, .bytes = bytes}};
    job.received = now();
    job.unfinished = 0;
    transfer(job, DmaKind::Write, job.bytes);
}

std::span<u8> StreamEngine::source_of(const Job& job) {
    const std::span<u8> segment = frames->stored(job.command.frame).segment;
    const RingRun& run = job.command.run;
    require_run(u64{run.skip} + run.bytes <= segment.size());
    return segment.subspan(run.skip, run.bytes);
}

void StreamEngine::transfer(Job& job, DmaKind kind, std::span<u8> data) {
    const RingRun& run = job.command.run;
    const u32 offset = run.position % run.ring_bytes;
    const u32 before_end = std::min(run.bytes, run.ring_bytes - offset);
    for (const auto& [address, part] : {std::pair(run.ring + offset, data.first(before_end)),
                                        std::pair(run.ring, data.subspan(before_end))}) {
        if (!part.empty()) {
            dma.send(job.transfers[job.unfinished++] = {kind, Traffic::Reassembly, address, part, &job,
                                                        job.header.object});
        }
    }
}

void StreamEngine::transferred(DmaRequest& request) {
    Job& job = *static_cast<Job*>(request.owner);
    job.ok = job.ok && request.ok;
    if (--job.unfinished > 0) {
        return;
    }
    if (request.kind == DmaKind::Write) {
        if (job.command.frame != FrameHandle::None) {
            frames->release(job.command.frame);
        }
        finish(job);
    } else {
        advance();
    }
}

void StreamEngine::finish(Job& job) {
    if (ActivityProbe* probe = port_.probes().activity) {
        probe->stream_served({job.received, now()}, job.header, job.command.run.bytes);
    }
    jobs_.give_back(job);
}

void StreamEngine::returned(Bytes bytes) {
    buffered_ -= bytes;
    if (!waiting_.empty()) {
        advance();
    }
}

void StreamEngine::advance() {
    pump_([this] {
        for (bool moved = true; std::exchange(moved, false);) {
            while (!waiting_.empty() &&
                   (buffered_ == Bytes{} ||
                    buffered_ + Bytes(waiting_.front().command.run.bytes) <= config_.buffer)) {
                start(waiting_.pop());
            }
            for (; !started_.empty() && started_.front().unfinished == 0; moved = true) {
                Job& job = started_.pop();
                cut_up(job);
                finish(job);
            }
        }
        while (!outputs_.empty() && outputs_.front().check.judged && port_.has_room(Lane::TstormFpdus)) {
            if (const Frame* frame = outputs_.front().check.frame; frame != nullptr && frame->ready > now()) {
                alarm_.ring_at(frame->ready);
                break;
            }
            deliver(outputs_.front());
            outputs_.pop_front();
        }
        busy_.set_if(!waiting_.empty() || !started_.empty() || !outputs_.empty(), now());
    });
}

void StreamEngine::start(Job& job) {
    const u32 bytes = job.command.run.bytes;
    buffered_ += Bytes(bytes);
    started_.push(job);
    if (job.command.frame == FrameHandle::None) {
        counts_.bytes_read += Bytes(bytes);
        job.bytes.resize(bytes);
        transfer(job, DmaKind::Read, job.bytes);
    } else {
        const std::span<u8> source = source_of(job);
        job.bytes.assign(source.begin(), source.end());
        frames->release(job.command.frame);
    }
}

void StreamEngine::cut_up(const Job& job) {
    // A marker and the length field, if not even those are there.
    constexpr u32 kEnoughToMeasure = kMarkerBytes + kMpaLengthBytes;
    const Deframe& command = job.command;
    std::span<const u8> rest = job.bytes;
    MpaFraming framing = command.framing;
    u32 next_bytes = kEnoughToMeasure;
    while (job.ok && (next_bytes = measure_fpdu(rest, framing).value_or(kEnoughToMeasure)) <= rest.size()) {
        Frame& frame = frames->borrow(*this);
        frame.bytes.assign(rest.begin(), rest.begin() + next_bytes);
        frame.segment = frame.bytes;
        CrcCheck& check = outputs_.emplace_back(Output{.header = job.header, .framing = framing}).check;
        check = {.frame = &frame, .fpdu = request_to_check(0, next_bytes, framing), .reassembled = true};
        if (crc.send(check)) {
            take_verdict(check);
        }
        rest = rest.subspan(next_bytes);
        framing = framing.after(next_bytes);
    }
    buffered_ -= Bytes(rest.size());
    const u32 examined = command.run.position + command.run.bytes;
    const u32 framed = examined - static_cast<u32>(rest.size());
    outputs_.push_back(
        {.header = job.header,
         .check = {.judged = true},
         .report = {examined, framed, framed + next_bytes, command.frame == FrameHandle::None, !job.ok}});
}

void StreamEngine::take_verdict(CrcCheck& check) {
    check.judged = true;
    check.frame->ready += latency_;
    alarm_.ring_at(check.frame->ready);
}

void StreamEngine::deliver(Output& output) {
    const MessageHeader& header = output.header;
    if (output.check.frame == nullptr) {
        port_.post(header.object, output.report, header.traffic_class);
        return;
    }
    FpduFramed framed{output.check.frame->handle};
    const ShownFpdu shown = show_fpdu(*output.check.frame, output.framing, output.check.good, framed.fpdu);
    framed.verdict = shown.verdict;
    ++counts_.fpdus;
    counts_.crc_errors += shown.verdict == FpduVerdict::BadCrc ? 1 : 0;
    port_.post(header.object, framed, header.traffic_class, nullptr,
               size_with(&FpduFramed::fpdu, shown.view_bytes));
}

StreamEngineStatistics StreamEngine::statistics() const {
    StreamEngineStatistics result = counts_;
    result.utilization = busy_.share(now());
    return result;
}

std::string StreamEngine::waiting() const {
    if (!outputs_.empty()) {
        return std::to_string(outputs_.size()) + " FPDUs and reports wait for room in tstorm FPDUs";
    }
    return waiting_.empty() ? "" : "a batch waits for room in the buffer";
}

}  // namespace stormsim
