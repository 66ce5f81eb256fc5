#pragma once

// Tstorm: sequence numbers in both directions, retries, and the QP's state.

#include "models/microcode/spill_queue.h"

namespace stormsim::microcode::tstorm {

void receive_request(const PacketArrived& packet, TstormQp& qp, Step& step);
void rewind_receive(const RewindReceive& rewind, TstormQp& qp, Step& step);

void receive_response(const PacketArrived& packet, TstormQp& qp, Step& step);
void requests_refilled(const HmcData& reply, TstormQp& qp, Step& step);
void requests_sent(const RequestsSent& sent, TstormQp& qp, Step& step);

void local_request_done(const LocalRequestDone& done, TstormQp& qp, Step& step);
void fence_reached(const FenceReached& fence, TstormQp& qp, Step& step);
void settle_requests(const SettleRequests& signal, TstormQp& qp, Step& step);

inline void retire_oldest(TstormRequester& requester) {
    pop(requester.requests);
    ++requester.retired;
}

inline bool failure_is_next(const TstormRequester& requester) {
    return requester.failure != Status::Success && requester.failed_request == requester.retired;
}

/// Whether the oldest request is a local one that Xstorm will not read again.
inline bool local_request_is_due(TstormRequester& requester) {
    return front(requester.requests).is_local && requester.requests.loaded > 0 &&
           static_cast<i32>(requester.walked - requester.retired) > 0;
}

/// Signals `settle_requests` if it has anything to do. The callers have no room for what it sends.
inline void settle_soon(TstormRequester& requester, Step& step) {
    if ((local_request_is_due(requester) || (requester.fenced && size(requester.requests) == 0)) &&
        !requester.settling) {
        requester.settling = true;
        step.send(SettleRequests{});
    }
}

/// Starts the ACK timer afresh if an answer is awaited, and stops it if not.
void restart_ack_timer(TstormRequester& requester, Step& step);
/// Goes back to the oldest unacknowledged packet, or fails the QP if its retries are used up.
void retry(TstormQp& qp, Step& step);
void retry_after_delay(TstormQp& qp, Syndrome rnr, Step& step);
void stop_timer(TstormRequester& requester, Step& step);
void timer_expired(const TimerExpired& expiry, TstormQp& qp, Step& step);

void create_qp(const TstormCreateQp& command, TstormQp& qp, Step& step);
void connect_qp(const TstormConnectQp& command, TstormQp& qp, Step& step);
void stop_qp(const TstormStopQp& command, TstormQp& qp, Step& step);
void qp_fault(const QpFault& fault, TstormQp& qp, Step& step);
/// Moves to the error state, completing the oldest unfinished request with `status`.
void fail(TstormQp& qp, Status status, Step& step);

}  // namespace stormsim::microcode::tstorm
