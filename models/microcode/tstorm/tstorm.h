#pragma once

// Tstorm: sequence numbers in both directions, retries, and the QP's state.

#include "models/microcode/step.h"

namespace stormsim::microcode::tstorm {

void receive_request(const PacketArrived& packet, TstormQp& qp, Step& step);
void rewind_receive(const RewindReceive& rewind, TstormQp& qp, Step& step);

void receive_response(const PacketArrived& packet, TstormQp& qp, Step& step);
void requests_refilled(const HmcData& reply, TstormQp& qp, Step& step);
void requests_sent(const RequestsSent& sent, TstormQp& qp, Step& step);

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
