#include "testbenches/host/i40iw/host_path.h"

#include "models/wire/datagram.h"
#include "testbenches/host/i40iw/object_commands.h"

namespace stormsim::i40iw {

HostPath::HostPath(const DeviceSurroundings& host, ControlQueue& control, u32 mtu)
    : host_(host),
      control_(control),
      ilq_(make_queue(kIlq, mtu)),
      ieq_(make_queue(kIeq, mtu)),
      repair_(host.memory, ieq_) {}

DatagramQueue HostPath::make_queue(u32 id, u32 mtu) {
    constexpr u32 kTaggedEthernetBytes = 18;
    Platform& platform = host_.platform;
    const bar::Registers registers = bar::registers_of(platform.function());
    // The IEQ loops back whole FPDUs, which may be longer than any frame on the link.
    return {host_.memory,
            {.buffer_bytes = id == kIlq ? mtu + kTaggedEthernetBytes : kLargestRawFrame},
            {.send = [&platform, registers, id] { platform.write_word(registers.send_doorbell, id); },
             .arm = [&platform, registers, id] { platform.write_word(registers.cq_arm, id); }}};
}

void HostPath::create() {
    create(kIlq, ilq_);
    create(kIeq, ieq_);
}

void HostPath::create(u32 id, DatagramQueue& queue) {
    const DatagramQueue::Layout& layout = queue.layout();
    const DatagramQueue::Sizes& sizes = queue.sizes();
    control_.require(cq_command(cqp::Opcode::CreateCq, CqNumber{id},
                                {.ring = layout.cq_ring, .handle = id, .entries = layout.cq_entries},
                                layout.cq_shadow));
    alignas(8) u8 context[cqp::kQpContextBytes] = {};
    cqp::write_queues(
        {.handle = id,
         .send_ring = layout.send_ring,
         .receive_ring = layout.receive_ring,
         .send_ring_bytes = sizes.send_entries * kQuantumBytes,
         .receive_ring_bytes = sizes.receive_entries * kQuantumBytes,
         .send_cq = CqNumber{id},
         .receive_cq = CqNumber{id},
         .rights = QpRights::Privileged},
        {.receive_wqe_bytes = kQuantumBytes, .largest_datagram = static_cast<u16>(sizes.buffer_bytes)},
        context);
    const HostAddress address = host_.memory.map(sizeof context);
    host_.memory.store(address, context);
    control_.require(qp_command(cqp::Opcode::CreateQp, cqp::QpType::Uda, id, address, layout.qp_shadow)
                         .with(cqp::QpCommand::cqs_valid, true)
                         .with(cqp::QpCommand::next_state, cqp::IwarpState::Rts));
    host_.memory.unmap(address);
    queue.arm();
}

void HostPath::want_segments(const TcpPath& path, MacAddress mac, bool wanted) {
    using cqp::QuadHashCommand;
    const bool listens = path.remote_port == 0;
    // A refusal means a full table. The peer's segments are then dropped, and TCP gives up in the usual way.
    control_.enqueue(
        ControlWqe(cqp::Opcode::ManageQuadHash)
            .with(QuadHashCommand::action, wanted ? cqp::QuadAction::Add : cqp::QuadAction::Delete)
            .with(QuadHashCommand::type, listens ? cqp::QuadType::Syn : cqp::QuadType::Established)
            .with(QuadHashCommand::qp, kIlq)
            .with(QuadHashCommand::mac, mac)
            .with(QuadHashCommand::ipv4, is_ipv4(path.local))
            .with(QuadHashCommand::vlan_valid, path.tagged)
            .with(QuadHashCommand::vlan, path.vlan)
            .with(QuadHashCommand::destination_high, path.local.high)
            .with(QuadHashCommand::destination_low, cqp::low_word_of(path.local))
            .with(QuadHashCommand::destination_port, path.local_port)
            .with(QuadHashCommand::source_high, path.remote.high)
            .with(QuadHashCommand::source_low, cqp::low_word_of(path.remote))
            .with(QuadHashCommand::source_port, path.remote_port));
    u32& users = port_users_[path.local_port];
    if (wanted ? users++ == 0 : users > 0 && --users == 0) {
        control_.enqueue(ControlWqe(cqp::Opcode::ManagePort)
                             .with(cqp::PortCommand::port, path.local_port)
                             .with(cqp::PortCommand::add, wanted));
    }
}

void HostPath::send(std::vector<u8> frame, MacAddress own) {
    const bool loops_back = outline_frame(frame).destination == own;
    control_.after_all([this, loops_back, frame = std::move(frame)] { ilq_.enqueue(frame, loops_back); });
}

void HostPath::serve(u32 cq) {
    if (cq == kIeq) {
        repair_.serve();
        ieq_.arm();
        return;
    }
    while (const std::optional<std::vector<u8>> frame = ilq_.receive()) {
        if (slot_ != HostAddress{}) {
            host_.memory.store(slot_, *frame);
            host_.sink.event_raised(
                {.event = AsyncEvent::RawFrame, .detail = static_cast<u32>(frame->size())});
        }
    }
    ilq_.arm();
}

}  // namespace stormsim::i40iw
