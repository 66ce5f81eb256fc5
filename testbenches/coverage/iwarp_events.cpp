#include "testbenches/coverage/event_table.h"

namespace stormsim {
namespace {

void add_fpdu_events(EventTable& table) {
    const auto add_sent = [&](const char* group, const std::string& name,
                              const std::function<bool(const FpduCommand&)>& test) {
        const auto framed = [test](const auto& each) { return !each.command.unframed && test(each.command); };
        add_event<SendFpdu>(table, group, name, framed);
        add_event<SendInlineFpdu>(table, group, name, framed);
    };
    using enum RdmapOpcode;
    for (const auto& [opcode, name] : {std::pair(Write, "write"),
                                       {ReadRequest, "read_request"},
                                       {RdmapOpcode::ReadResponse, "read_response"},
                                       {Send, "send"},
                                       {SendInvalidate, "send_invalidate"},
                                       {Terminate, "terminate"}}) {
        add_sent("fpdu_sent", name,
                 [wanted = opcode](const FpduCommand& each) { return each.header.opcode() == wanted; });
        add_sent("fpdu_sent_again", name, [wanted = opcode](const FpduCommand& each) {
            return each.retransmission && each.header.opcode() == wanted;
        });
        if (opcode != Terminate) {
            add_event<InboundFpdu>(table, "fpdu_received", name, [wanted = opcode](const InboundFpdu& each) {
                return each.header.opcode() == wanted;
            });
        }
    }
    add_sent("fpdu_sent", "with_markers", [](const FpduCommand& each) { return each.framing.markers; });
    add_sent("fpdu_sent", "without_crc", [](const FpduCommand& each) { return !each.framing.crc; });
    add_sent("fpdu_sent", "split", [](const FpduCommand& each) { return each.skip > 0; });
    add_sent("fpdu_sent", "held_for_nagle", [](const FpduCommand& each) { return each.hold; });
    add_sent("fpdu_sent", "empty", [](const FpduCommand& each) { return each.header.payload_bytes() == 0; });
    add_sent("fpdu_sent_again", "from_its_middle",
             [](const FpduCommand& each) { return each.retransmission && each.skip > 0; });
    add_sent("tcp", "sequence_wraps", [](const FpduCommand& each) {
        return raw(each.tcp.sequence + each.bytes) < raw(each.tcp.sequence);
    });
    add_event<Deframe>(table, "fpdu_received", "joined_in_a_segment",
                       [](const Deframe& each) { return each.frame != FrameHandle::None; });
    add_event<Deframe>(table, "fpdu_received", "from_the_ring",
                       [](const Deframe& each) { return each.frame == FrameHandle::None; });
}

void add_tcp_events(EventTable& table) {
    for (const auto& [flag, name] : {std::pair(TcpFlags::Syn, "syn_received"),
                                     {TcpFlags::Fin, "fin_received"},
                                     {TcpFlags::Rst, "reset_received"}}) {
        add_event<SegmentArrived>(table, "tcp", name, [wanted = flag](const SegmentArrived& each) {
            return has_any(each.tcp.flags, wanted);
        });
    }
    add_event<SegmentArrived>(table, "tcp", "sack_received",
                              [](const SegmentArrived& each) { return each.options.sack_count > 0; });
    for (const auto& [timer, name] : {std::pair(StreamTimer::Retransmit, "timeout"),
                                      {StreamTimer::DelayedAck, "delayed_ack"},
                                      {StreamTimer::Idle, "idle_timer"}}) {
        add_event<StreamTimerExpired>(table, "tcp", name, [wanted = timer](const StreamTimerExpired& each) {
            return each.timer == wanted;
        });
    }
    for (const auto& [opening, name] : {std::pair(Opening::Active, "active_open"),
                                        {Opening::Passive, "passive_open"},
                                        {Opening::Established, "take_over"}}) {
        add_event<StreamOpened>(table, "tcp", name, [wanted = opening](const StreamOpened& each) {
            return each.opening == wanted;
        });
    }
    add_event<StreamOpened>(table, "tcp", "ipv6",
                            [](const StreamOpened& each) { return !is_ipv4(each.path.local); });
    add_event<StreamOpened>(table, "tcp", "vlan", [](const StreamOpened& each) { return each.path.tagged; });
    add_event<SendWindow>(table, "tcp", "recovery", [](const SendWindow& each) { return each.new_recovery; });
    add_event<SendWindow>(table, "tcp", "probe",
                          [](const SendWindow& each) { return each.control == Control::Probe; });
    add_event<SegmentsSent>(table, "tcp", "restart_after_idle",
                            [](const SegmentsSent& each) { return each.after_idle; });
    add_event<XstormAck>(table, "tcp", "duplicate_ack",
                         [](const StreamAck& each) { return each.state.urgency == Urgency::Duplicate; });
}

void add_connection_events(EventTable& table) {
    for (const auto& [rtr, name] : {std::pair(Rtr::None, "no_rtr"),
                                    {Rtr::Send, "rtr_send"},
                                    {Rtr::Write, "rtr_write"},
                                    {Rtr::Read, "rtr_read"}}) {
        add_event<TstormStartRdma>(table, "connection", name, [wanted = rtr](const TstormStartRdma& each) {
            return each.settings.rtr == wanted;
        });
    }
    // Those that one chip can give another, or a script's driver its own.
    using enum stormsim::Cause;
    for (const Cause cause : {ConnectionReset, BadClose, WritesDisabled, TaggedKey, TaggedBounds,
                              TaggedAccess, TaggedPd, NoReceive, SendTooLong, ReadsDisabled, Cause::ReadKey,
                              ReadBounds, ReadAccess, ReadPd, LocalKey, LocalBounds, LocalAccess, LocalPd}) {
        add_event<XstormMarker>(table, "connection", name_of(cause),
                                [cause](const StreamMarker& each) { return each.offence.cause == cause; });
    }
    for (const auto& [event, name] : {std::pair(AsyncEvent::QpError, "qp_error"),
                                      {AsyncEvent::TerminateReceived, "terminate_received"},
                                      {AsyncEvent::Closed, "closed"}}) {
        add_event<RaiseEvent>(table, "event", name,
                              [wanted = event](const RaiseEvent& each) { return each.event == wanted; });
    }
    add_event<Completion>(table, "completion", "receive_from_srq",
                          [](const Completion& each) { return each.srq != SrqNumber::None; });
    add_event<Completion>(table, "completion", "receive_invalidates",
                          [](const Completion& each) { return each.invalidated; });
}

}  // namespace

void add_iwarp_events(EventTable& table) {
    add_fpdu_events(table);
    add_tcp_events(table);
    add_connection_events(table);
}

}  // namespace stormsim
