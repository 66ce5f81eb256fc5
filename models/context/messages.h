#pragma once

#include "models/context/block_messages.h"
#include "models/context/control_messages.h"
#include "models/context/message.h"
#include "models/context/object_messages.h"
#include "models/context/port_messages.h"
#include "models/context/stream_messages.h"
#include "models/context/transport_messages.h"

namespace stormsim {

template <class... Bodies>
struct MessageList {
    static constexpr u32 kCount = sizeof...(Bodies);
    static constexpr Lane kLanes[] = {Bodies::kLane...};

    template <class Body>
    static constexpr MessageKind kind_of() {
        static_assert((__is_same(Body, Bodies) || ...), "list this message in Messages");
        u8 position = 0;
        static_cast<void>(((__is_same(Body, Bodies) || (++position, false)) || ...));
        return MessageKind{position};
    }

    static_assert(((sizeof(Bodies) <= sizeof(Message::body_bytes) && sizeof(Bodies) % 4 == 0) && ...));
};

/// The catalogue. A message's kind is its position here.
using Messages = MessageList<
    PacketArrived, DiscardFrame, PlacePayload, SendPacket, SendInlinePacket, SendTurn, TurnDone, WantTurn,
    ResetSchedule, SetTimer, TimerExpired, ReceiveDoorbell, CompletionDoorbell, SetControlRing,
    ControlDoorbell, EventDoorbell, NotificationDoorbell, ReadHost, HostData, WriteHost, ReadHmc, HmcData,
    WriteHmc, ReadKey, KeySnapshot, RetireKeys, KeysRetired, RequestsSent, ReadPosted, RewindSend,
    RequestsRetired, ReadResponse, ReadPlaced, InboundRequest, RewindReceive, Answer, AnswerTurn,
    ReadAccepted, QpFault, Completion, NotifyCq, RaiseEvent, NextCommand, CommandDone, InitFunction,
    RegisterRegion, DeregisterRegion, CreateCq, DestroyCq, TstormCreateQp, UstormCreateQp, XstormCreateQp,
    TstormConnectQp, UstormConnectQp, XstormConnectQp, TstormStopQp, UstormStopQp, XstormStopQp, SendCqMarker,
    ReceiveCqMarker, SendDoorbell, SetMacAddress, SetIpAddress, SetSegment, SetObjectRange, ForgetPageList,
    // iWARP
    SegmentArrived, RawFrame, EnableRawQueue, AddConnection, StartFraming, HoldSegments, RemoveConnection,
    SpillSegment, Deframe, FpduFramed, Deframed, PlacePart, SendSegment, SendFpdu, SendNextFpdu,
    SendInlineFpdu, SendRawFrame, SetStreamTimer, StreamTimerExpired, StreamTurn, WindowClosed, OpenStream,
    TstormSendStartup, XstormSendStartup, TstormStartRdma, UstormStartRdma, XstormStartRdma, CloseStream,
    UstormAck, XstormAck, StreamOpened, SendWindow, SegmentsSent, InboundFpdu, PeerReadAccepted, SinkPosted,
    StreamFault, UstormMarker, XstormMarker, TerminateArrived, OpenRawQueue, RawFramePosted,
    // Personalities
    SetPersonality, InitEventPages, SetCookieJar, SegmentPosted,
    // Keys and SRQs
    FastRegisterKey, InvalidateKey, AttachWindow, OpenWindow, DetachWindow, KeyChanged, StorePages,
    PagesStored, CreateKey, ShareRegion, CreateSharer, WindowFreed, CreateSrq, ModifySrq, DestroySrq,
    SrqEvent, ClaimReceive, ReceiveClaimed, LocalRequestDone, FenceReached, SettleRequests, FenceLifted>;

template <class Body>
inline constexpr MessageKind kKindOf = Messages::kind_of<Body>();

constexpr Lane lane_of(MessageKind kind) { return Messages::kLanes[raw(kind)]; }

template <class Body>
constexpr bool is(const Message& message) {
    return message.header.kind == kKindOf<Body>;
}

/// The size of a body that ends in `Array`, when only the first `bytes` of that are used.
template <class Body, class Array>
constexpr u32 size_with(Array Body::* /*last member*/, u32 bytes) {
    return static_cast<u32>(sizeof(Body) - sizeof(Array)) + bytes;
}

/// Starts a message. The caller fills the first `body_bytes` of the body that it returns.
template <class Body>
Body& compose(Message& message, const ObjectId& object, u32 body_bytes = sizeof(Body)) {
    message.header = {.object = object,
                      .kind = kKindOf<Body>,
                      .bytes = static_cast<u16>(sizeof(MessageHeader) + body_bytes)};
    return message.body<Body>();
}

}  // namespace stormsim
