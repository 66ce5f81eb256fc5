#include "testbenches/capture/application.h"

#include <fmt/core.h>

namespace stormsim::capture {
namespace {

constexpr u32 kSendDepth = 1024;
constexpr u32 kReceiveDepth = 2 * Plan::kMostMessagesInPhase;

}  // namespace

Application::Application(Verbs& verbs, AddressSpace& memory, std::array<PdNumber, 2> pds,
                         const Recording& recording, u32 end, const Plan& plan)
    : verbs_(verbs),
      own_(recording.ends[end]),
      plan_(plan),
      end_(end),
      buffers_(verbs, memory, pds, recording, end, plan),
      cq_(verbs.create_cq(kSendDepth + kReceiveDepth)),
      qp_(verbs.create_qp({.pd = pds[0],
                           .send_cq = cq_,
                           .receive_cq = cq_,
                           .send_depth = kSendDepth,
                           .receive_depth = kReceiveDepth,
                           .sges = 1,
                           .inline_bytes = 0})),
      posted_(recording.starts_with_rtr(end) ? 1 : 0),
      completed_(posted_) {}

void Application::enter(const Phase& phase) {
    buffers_.enter(phase);
    for (const Receive& receive : phase.receives) {
        const Sge buffer = buffers_.buffer_of(receive);
        const ReceiveRequest request{.sges = std::span(&buffer, buffer.bytes > 0 ? 1 : 0)};
        if (verbs_.post_recv(qp_, std::span(&request, 1)).ok()) {
            receives_.push_back(&receive);
        }
    }
}

bool Application::post_until(Offset offset) {
    const std::vector<Message>& requests = own_.messages.requests;
    const std::size_t before = posted_;
    while (posted_ < requests.size() && requests[posted_].start < offset &&
           posted_ - completed_ < kSendDepth && post(posted_)) {
        ++posted_;
    }
    return posted_ > before;
}

bool Application::post(std::size_t index) {
    const Message& message = own_.messages.requests[index];
    const RdmapOpcode opcode = message.opcode();
    Sge sge = buffers_.source_of(index);
    SendRequest request{.id = index,
                        .opcode = is_send(opcode) ? SendOpcode::Send : SendOpcode::Write,
                        .sges = std::span(&sge, sge.bytes > 0 ? 1 : 0),
                        .remote_address = message.header.tagged_offset,
                        .remote_key = message.header.key,
                        .solicited = is_solicited(opcode),
                        .invalidate = invalidates(opcode)};
    if (opcode == RdmapOpcode::ReadRequest) {
        const ReadRequest read = message.read_request();
        sge = {VirtualAddress{read.sink_offset}, read.bytes, read.sink_key};
        request.opcode = SendOpcode::Read;
        request.remote_address = VirtualAddress{read.source_offset};
        request.remote_key = read.source_key;
    }
    return verbs_.post_send(qp_, std::span(&request, 1)).ok();
}

void Application::reap() {
    for (Completion completion; verbs_.poll_cq(cq_, std::span(&completion, 1)) == 1;) {
        if (completion.status != Status::Success) {
            continue;
        }
        if (completion.kind != CompletionKind::Receive) {
            completed_ += completion.id == completed_ ? 1 : 0;
            continue;
        }
        const Receive& receive = *receives_.at(0);
        receives_.pop_front();
        ++received_;
        if (!wrong_completion_ &&
            (completion.bytes != receive.bytes || completion.invalidated != receive.invalidates)) {
            wrong_completion_ = {
                receive.frame,
                fmt::format("as the {}, the model completes this Send's receive with the wrong "
                            "length ({}) or invalidated STag",
                            end_name(end_), completion.bytes)};
        }
    }
}

std::optional<Divergence> Application::verdict(bool is_whole) const {
    const auto at = [&](u64 frame, const char* what) {
        return Divergence{frame, fmt::format("as the {}, the model {}", end_name(end_), what)};
    };
    if (buffers_.misplaced()) {
        return at(buffers_.awaited_frame(), "writes other bytes to host memory than the capture's");
    }
    if (wrong_completion_ || !is_whole) {
        return wrong_completion_;
    }
    if (buffers_.placements() < plan_.placements) {
        return at(buffers_.awaited_frame(), "does not place its payload");
    }
    if (received_ < plan_.receives) {
        return at(receives_.empty() ? 0 : receives_.front()->frame, "completes no receive for this Send");
    }
    const Messages& sent = own_.messages;
    const std::size_t due =
        plan_.responses < sent.reads.size() ? sent.reads[plan_.responses] : sent.requests.size();
    if (completed_ < due) {
        return at(own_.frame_of(sent.requests[completed_]), "does not complete this request");
    }
    return std::nullopt;
}

void Application::release() {
    verbs_.destroy_qp(qp_);
    verbs_.destroy_cq(cq_);
    buffers_.release();
}

}  // namespace stormsim::capture
