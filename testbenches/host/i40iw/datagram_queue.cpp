#include "testbenches/host/i40iw/datagram_queue.h"

#include <algorithm>
#include <array>

#include "models/hsi/i40iw/datagram.h"
#include "models/hsi/i40iw/rings.h"
#include "models/wire/datagram.h"
#include "models/wire/tcp_headers.h"
#include "testbenches/host/verbs.h"

namespace stormsim::i40iw {
namespace {

struct alignas(8) DatagramEntry : std::array<u8, kQuantumBytes> {};

/// An entry is valid with a one on the first pass over its ring, and with a zero on the second.
u32 polarity_of_entry(u64 number, u32 entries) { return (number / entries + 1) % 2; }

void ask_for_checksums(u8* wqe, std::span<const u8> frame) {
    const FrameOutline outline = outline_frame(frame);
    UdaSendWqe::mac_words.set(wqe, std::max(outline.ip_offset, EthernetHeader::kBytes) / 2);
    if (outline.network == NetworkLayer::Other || outline.protocol != TcpHeader::kProtocol ||
        outline.is_fragment || outline.transport_offset < outline.ip_offset + Ipv4Header::kBytes ||
        outline.transport_offset + TcpHeader::kBytes > frame.size()) {
        return;
    }
    UdaSendWqe::network.set(
        wqe, raw(outline.network == NetworkLayer::Ipv4 ? UdaNetwork::Ipv4WithChecksum : UdaNetwork::Ipv6));
    UdaSendWqe::ip_words.set(wqe, (outline.transport_offset - outline.ip_offset) / 4);
    UdaSendWqe::transport.set(wqe, raw(UdaTransport::Tcp));
    UdaSendWqe::transport_words.set(wqe, TcpHeader::header_words.get(&frame[outline.transport_offset]));
}

}  // namespace

DatagramQueue::DatagramQueue(DriverMemory& memory, const Sizes& sizes, Doorbells doorbells)
    : memory_(memory),
      sizes_(sizes),
      doorbells_(std::move(doorbells)),
      send_buffers_(memory.map(u64{sizes.send_entries} * sizes.buffer_bytes)),
      receive_buffers_(memory.map(u64{sizes.receive_entries} * sizes.buffer_bytes)) {
    // Twice what can be outstanding, since the chip learns late what has been reaped.
    const u32 cq_entries = 2 * (sizes.send_entries + sizes.receive_entries);
    layout_ = {.send_ring = memory.map(u64{sizes.send_entries} * kQuantumBytes),
               .receive_ring = memory.map(u64{sizes.receive_entries} * kQuantumBytes),
               .qp_shadow = memory.map(kShadowBytes),
               .cq_ring = memory.map(u64{cq_entries} * Cqe::kBytes),
               .cq_shadow = memory.map(kShadowBytes),
               .cq_entries = cq_entries};
    while (receives_posted_ < sizes.receive_entries) {
        post_receive();
    }
}

void DatagramQueue::post_receive() {
    const u64 slot = receives_posted_ % sizes_.receive_entries;
    DatagramEntry wqe{};
    UdaReceiveWqe::address.set(wqe.data(), raw(receive_buffers_ + slot * sizes_.buffer_bytes));
    UdaReceiveWqe::bytes.set(wqe.data(), sizes_.buffer_bytes);
    UdaReceiveWqe::valid.set(wqe.data(), polarity_of_entry(receives_posted_++, sizes_.receive_entries));
    memory_.store(layout_.receive_ring + slot * kQuantumBytes, wqe);
}

void DatagramQueue::post_send(const Outgoing& outgoing) {
    const u64 slot = sends_posted_ % sizes_.send_entries;
    const HostAddress buffer = send_buffers_ + slot * sizes_.buffer_bytes;
    memory_.store(buffer, outgoing.frame);
    DatagramEntry wqe{};
    UdaSendWqe::address.set(wqe.data(), raw(buffer));
    UdaSendWqe::bytes.set(wqe.data(), outgoing.frame.size());
    ask_for_checksums(wqe.data(), outgoing.frame);
    UdaSendWqe::opcode.set(wqe.data(), UdaSendWqe::kSend);
    UdaSendWqe::loops_back.set(wqe.data(), outgoing.loops_back ? 1 : 0);
    UdaSendWqe::signalled.set(wqe.data(), 1);
    UdaSendWqe::valid.set(wqe.data(), polarity_of_entry(sends_posted_++, sizes_.send_entries));
    memory_.store(layout_.send_ring + slot * kQuantumBytes, wqe);
}

void DatagramQueue::enqueue(std::span<const u8> frame, bool loops_back) {
    if (frame.size() > sizes_.buffer_bytes) {
        throw VerbsError("the frame is longer than the buffers of its UDA queue");
    }
    waiting_.push_back({{frame.begin(), frame.end()}, loops_back});
}

bool DatagramQueue::flush() {
    const u64 before = sends_posted_;
    for (; !waiting_.empty() && sends_posted_ - sends_finished_ + 1 < sizes_.send_entries;
         waiting_.pop_front()) {
        post_send(waiting_.front());
    }
    if (sends_posted_ == before) {
        return false;
    }
    doorbells_.send();
    return true;
}

void DatagramQueue::reap() {
    const u64 before = cqes_taken_;
    for (DatagramEntry cqe{};; ++cqes_taken_) {
        memory_.load(layout_.cq_ring + cqes_taken_ % layout_.cq_entries * Cqe::kBytes, cqe);
        if (Cqe::valid.get(cqe.data()) != polarity_of_entry(cqes_taken_, layout_.cq_entries)) {
            break;
        }
        if (Cqe::is_send.get(cqe.data()) != 0) {
            sends_finished_ = std::min(sends_finished_ + 1, sends_posted_);
        } else if (arrived_.size() < sizes_.receive_entries) {
            const u32 bytes = std::min(UdaCqe::frame_bytes.get(cqe.data()), sizes_.buffer_bytes);
            arrived_.push_back(Cqe::error.get(cqe.data()) != 0 ? 0 : bytes);
        }
    }
    if (cqes_taken_ != before) {
        DatagramEntry shadow{};
        CqShadow::consumer.set(shadow.data(), cqes_taken_ % layout_.cq_entries);
        memory_.store(layout_.cq_shadow, std::span(shadow).first(sizeof(u64)));
    }
}

std::optional<std::vector<u8>> DatagramQueue::receive() {
    reap();
    while (!arrived_.empty()) {
        std::vector<u8> frame(arrived_.front());
        arrived_.pop_front();
        // All receives are kept posted, so the oldest lies where the next will.
        memory_.load(receive_buffers_ + receives_posted_ % sizes_.receive_entries * sizes_.buffer_bytes,
                     frame);
        post_receive();
        if (!frame.empty()) {
            return frame;
        }
    }
    return std::nullopt;
}

void DatagramQueue::arm() {
    alignas(8) std::array<u8, CqShadow::kUsedBytes> shadow{};
    CqShadow::arm_any.set(shadow.data(), 1);
    CqShadow::arm_solicited.set(shadow.data(), 1);
    CqShadow::arm_sequence.set(shadow.data(), ++arm_sequence_);
    memory_.store(layout_.cq_shadow + CqShadow::kArmingOffset,
                  std::span(shadow).subspan(CqShadow::kArmingOffset));
    doorbells_.arm();
}

}  // namespace stormsim::i40iw
