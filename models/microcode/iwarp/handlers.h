#pragma once

// The handlers of an iWARP QP, with the room that each needs.

#include "models/microcode/handler.h"
#include "models/microcode/iwarp/tstorm/tstorm.h"
#include "models/microcode/iwarp/ustorm/ustorm.h"
#include "models/microcode/iwarp/xstorm/xstorm.h"

namespace stormsim::microcode::iwarp {

inline constexpr Room kEvent{Lane::CstormEvents, 1};
inline constexpr Room kNote{Lane::XstormNotes, 1};
inline constexpr Room kCompletion{Lane::CstormInput, 1};
inline constexpr Room kSpill{Lane::HmcWrites, 1};

namespace tstorm {

inline constexpr Room kMarker{Lane::UstormInput, 1};
inline constexpr Room kMarkerAndAck{Lane::UstormInput, 2};

inline constexpr Handler kHandlers[] = {
    // At most an FPDU and its marker, or the markers of the handshake's end and of start-up data; and then
    // the ACK and the marker of a FIN.
    handler<segment_arrived>("segment_arrived", Room{Lane::UstormInput, 4}, Room{Lane::XstormNotes, 2},
                             kEvent),
    handler<fpdu_framed>("fpdu_framed", kMarkerAndAck, kEvent),
    handler<deframed>("deframed", Room{Lane::UstormInput, 3}),
    handler<segments_sent>("segments_sent"),
    handler<timer_expired>("timer_expired", kMarker, kNote),
    handler<stream_fault>("stream_fault", kMarkerAndAck),
    handler<qp_fault>("qp_fault", kMarkerAndAck),
    handler<create_qp>("create_qp", kMarker, kEvent),
    handler<open_stream>("open_stream", kMarkerAndAck, Room{Lane::XstormNotes, 2}, kEvent),
    handler<send_startup>("send_startup", kNote, kEvent),
    handler<start_rdma>("start_rdma", kMarker, kEvent),
    handler<close_stream>("close_stream", kMarker, kEvent),
    handler<stop_qp>("stop_qp", kMarker, kEvent),
    handler<create_hosted_qp>("create_hosted_qp", kMarker, kEvent),
    handler<offload>("offload", kMarker, Room{Lane::XstormNotes, 2}, kEvent),
    handler<suspend>("suspend", kMarker, kEvent),
    handler<resume>("resume", kMarkerAndAck, kNote, kEvent),
    handler<upload>("upload"),
    handler<host_terminate>("host_terminate", kMarkerAndAck, kEvent),
    handler<flush>("flush", kMarker, kEvent),
    handler<echo_event>("echo_event", Room{Lane::CstormEvents, 2}),
    handler<exception_taken>("exception_taken", Room{Lane::UstormInput, 3}),
};

}  // namespace tstorm

namespace ustorm {

inline constexpr Handler kHandlers[] = {
    handler<inbound_fpdu>("inbound_fpdu", Room{Lane::Placement, 2}, Room{Lane::XstormNotes, 2}, kCompletion),
    handler<key_arrived>("key_arrived"),
    handler<hmc_data_arrived>("hmc_data_arrived"),
    handler<wqes_arrived>("wqes_arrived"),
    handler<receive_claimed>("receive_claimed"),
    handler<key_changed>("key_changed"),
    handler<pass_ack>("pass_ack", kNote),
    handler<pass_marker>("pass_marker", kNote, kCompletion),
    handler<sink_posted>("sink_posted", kSpill),
    handler<receive_doorbell>("receive_doorbell", kCompletion),
    handler<create_qp>("create_qp", kNote),
    handler<start_rdma>("start_rdma", kNote),
    handler<create_hosted_qp>("create_hosted_qp", kNote),
    handler<offload>("offload"),
    handler<pass_terminate>("pass_terminate", kNote),
    handler<flush>("flush", kNote, kCompletion),
    handler<receive_count_doorbell>("receive_count_doorbell", kCompletion),
};

}  // namespace ustorm

namespace xstorm {

inline constexpr Handler kHandlers[] = {
    handler<send_turn>("send_turn", Room{Lane::PacketBuilder, kMostPacketsPerTurn},
                       Room{Lane::TstormNotes, 1}, Room{Lane::UstormNotes, 1}, kCompletion, kSpill),
    handler<key_arrived>("key_arrived"),
    handler<hmc_data_arrived>("hmc_data_arrived"),
    handler<wqes_arrived>("wqes_arrived"),
    handler<key_changed>("key_changed"),
    handler<answer_turn>("answer_turn", Room{Lane::PacketBuilder, 1}, Room{Lane::TstormNotes, 1}),
    handler<send_window>("send_window", kCompletion),
    handler<read_placed>("read_placed", kCompletion),
    handler<take_ack>("take_ack"),
    handler<peer_read_accepted>("peer_read_accepted", kSpill),
    handler<take_marker>("take_marker", Room{Lane::CstormInput, 4}, Room{Lane::CstormEvents, 2}),
    handler<take_own_marker>("take_own_marker", Room{Lane::CstormInput, 4}, Room{Lane::CstormEvents, 2}),
    handler<retire_more>("retire_more", kCompletion),
    handler<create_hosted_qp>("create_hosted_qp", kEvent),
    handler<offload>("offload", kEvent),
    handler<host_terminate>("host_terminate", kEvent),
    handler<flush>("flush", Room{Lane::CstormInput, 2}),
    handler<finish_ending>("finish_ending"),
    handler<create_qp>("create_qp", kEvent),
    handler<stream_opened>("stream_opened", kEvent),
    handler<send_startup>("send_startup", kEvent),
    handler<start_rdma>("start_rdma", kEvent),
};

}  // namespace xstorm
}  // namespace stormsim::microcode::iwarp
