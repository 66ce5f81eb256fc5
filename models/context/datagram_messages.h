#pragma once

// Messages and state of datagram QPs, which move whole frames, and of what steers frames to them.

#include "models/context/message_list.h"
#include "models/context/stream_block_messages.h"

namespace stormsim {

// From a function's control queue. None of these needs room, and none is answered.

inline constexpr u32 kMostLocalAddresses = 64;

/// Has the port take frames for this MAC address, on behalf of the sending function. Each function has its
/// own entries. If several have one address, the function with the lowest number gets its frames.
struct SetLocalAddress {
    STORMSIM_MESSAGE(SetLocalAddress, Searcher);
    STORMSIM_FIELD(MacAddress, mac);  ///< Zero frees the entry
    STORMSIM_FIELD(u32, entry);
    STORMSIM_FIELD(u32, reserved);
};

/// Starts steering the function's frames of no connection, once these tables lie behind the HMC. It may come
/// again.
struct SetSteering {
    STORMSIM_MESSAGE(SetSteering, CstormFunctions);
    STORMSIM_FIELD(u32, hash_entries);
    STORMSIM_FIELD(u32, multicast_groups);
};

/// Names the datagram QP that gets the function's ARP and neighbour discovery, or takes that back.
struct SetNeighbourQp {
    STORMSIM_MESSAGE(SetNeighbourQp, CstormFunctions);
    STORMSIM_FIELD(u32, qp);  ///< An index
    STORMSIM_FIELD(bool, valid);
    STORMSIM_ARRAY(u8, reserved, 3);
};

// Receiving

/// What a frame carries. It is the `opcode` of a datagram's Completion, where Datagram tells it from an
/// RdmapOpcode.
enum class FrameForm : u8 {
    Tcp = 1,
    Udp = 2,
    Neighbourly = 4,  ///< ARP or neighbour discovery
    Ipv4 = 8,
    Ipv6 = 16,
    Tagged = 32,
    Multicast = 64,  ///< By its MAC address
    Datagram = 128,
};
constexpr FrameForm operator|(FrameForm left, FrameForm right) { return FrameForm(raw(left) | raw(right)); }
constexpr bool has(FrameForm form, FrameForm wanted) { return (raw(form) & raw(wanted)) != 0; }

/// From now on the function's frames of no connection come as StrayFrame.
struct EnableSteering {
    STORMSIM_MESSAGE(EnableSteering, Searcher);
    STORMSIM_FIELD(u32, reserved);
};

/// Frames bound these, and SteeredFrame.
struct StrayFrame {
    STORMSIM_MESSAGE(StrayFrame, CstormFunctions);
    STORMSIM_FIELD(TcpPath, path);  ///< As much of it as the frame has
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(u16, bytes);
    STORMSIM_FIELD(FrameForm, form);
    STORMSIM_FIELD(u8, reserved);
};

struct SteeredFrame {
    STORMSIM_MESSAGE(SteeredFrame, UstormSignals);
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(u16, bytes);
    STORMSIM_FIELD(FrameForm, form);
    STORMSIM_FIELD(u8, reserved);
};

/// Makes the whole frame its payload, and has it wait for so many more to place or discard it.
struct ExposeFrame {
    STORMSIM_MESSAGE(ExposeFrame, RxBuffer);
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(u32, more_users);
};

enum class SteeringStage : u8 { Idle, Port, Connection, Listener, Group };

/// Part of Cstorm's section of a function.
struct FrameSteering {
    STORMSIM_RECORD(FrameSteering);
    STORMSIM_FIELD(StrayFrame, stray);  ///< With `slot`, `probes` and `stage`, of the frame in hand
    STORMSIM_FIELD(u32, slot);
    STORMSIM_FIELD(u32, probes);
    STORMSIM_FIELD(u32, hash_entries);
    STORMSIM_FIELD(u32, multicast_groups);
    STORMSIM_FIELD(u32, neighbour_qp);
    STORMSIM_FIELD(bool, has_neighbour_qp);
    STORMSIM_FIELD(SteeringStage, stage);
    STORMSIM_FIELD(u16, reserved);
};

/// The frame that Ustorm has in hand.
struct InboundDatagram {
    STORMSIM_RECORD(InboundDatagram);
    STORMSIM_FIELD(ObjectId, connection);  ///< With `range` and `is_one_fpdu`, if it is an exception
    STORMSIM_FIELD(SequenceRange, range);
    STORMSIM_FIELD(FrameHandle, frame);
    STORMSIM_FIELD(u32, bytes);
    STORMSIM_FIELD(FrameForm, form);
    STORMSIM_FIELD(bool, is_exception);
    STORMSIM_FIELD(bool, is_one_fpdu);
    STORMSIM_ARRAY(u8, reserved, 5);
};

// Sending

/// The Ethernet and IP headers that the packet builder puts before a datagram that brings none.
struct DatagramRoute {
    STORMSIM_RECORD(DatagramRoute);
    STORMSIM_FIELD(TcpPath, path);          ///< Without ports
    STORMSIM_FIELD(MacAddress, local_mac);  ///< Zero for the port's
    STORMSIM_FIELD(u32, flow_label);
    STORMSIM_FIELD(u8, traffic_class);
    STORMSIM_FIELD(u8, hop_limit);
    STORMSIM_FIELD(u8, protocol);
    STORMSIM_FIELD(u8, reserved);
};

/// What is to be done to a frame on its way out. Its headers must lie within it.
struct DatagramOrder {
    STORMSIM_RECORD(DatagramOrder);
    STORMSIM_FIELD(DatagramRoute, route);
    STORMSIM_FIELD(u16, ip_offset);  ///< These two count from the start of the host's bytes
    STORMSIM_FIELD(u16, transport_offset);
    /// Ipv4 or Ipv6, and Tcp or Udp if that checksum is to be made.
    STORMSIM_FIELD(FrameForm, form);
    STORMSIM_FIELD(bool, sums_ip_header);
    STORMSIM_FIELD(bool, routed);  ///< Whether `route` counts
    STORMSIM_FIELD(bool, loops_back);
};

enum class RoutingStage : u8 { Start, Vector, Neighbour, Done, Failed };

/// The request that Xstorm has in hand.
struct OutboundDatagram {
    STORMSIM_RECORD(OutboundDatagram);
    STORMSIM_FIELD(DatagramOrder, order);
    STORMSIM_FIELD(u16, least_bytes);  ///< What its headers take
    STORMSIM_FIELD(RoutingStage, stage);
    STORMSIM_ARRAY(u8, reserved, 5);
};

/// What Xstorm needs to finish a request.
struct DatagramTicket {
    STORMSIM_RECORD(DatagramTicket);
    STORMSIM_FIELD(u32, place);  ///< These two as in LoggedMessage
    STORMSIM_FIELD(u8, report);
    STORMSIM_ARRAY(u8, reserved, 3);
};

struct SendDatagram {
    STORMSIM_MESSAGE(SendDatagram, PacketBuilder);
    STORMSIM_FIELD(Fragment, frame);
    STORMSIM_FIELD(DatagramTicket, ticket);
    STORMSIM_FIELD(DatagramOrder, order);
};

/// Answers each SendDatagram, in order, once the host may have its buffer back. The send queue bounds these.
struct DatagramFetched {
    STORMSIM_MESSAGE(DatagramFetched, XstormSignals);
    STORMSIM_FIELD(DatagramTicket, ticket);
    STORMSIM_FIELD(bool, readable);
    STORMSIM_ARRAY(u8, reserved, 3);
};

using DatagramMessages = MessageList<SetLocalAddress, SetSteering, SetNeighbourQp, EnableSteering, StrayFrame,
                                     SteeredFrame, ExposeFrame, SendDatagram, DatagramFetched>;

}  // namespace stormsim
