// Go-back-N, and the one timer that serves both the ACK timeout and the RNR delay.

#include "models/microcode/qp_common.h"
#include "models/microcode/spill_queue.h"
#include "models/microcode/tstorm/tstorm.h"

namespace stormsim::microcode::tstorm {
namespace {

void start_timer(TstormRequester& requester, TimerUse use, u32 microseconds, Step& step) {
    step.took(Branch::TimerStarted);
    requester.timer = use;
    step.send(SetTimer{microseconds, ++requester.timer_serial});
}

void rewind(TstormRequester& requester, bool halt, Step& step) {
    step.took(Branch::Rewound);
    const SentRequest& oldest = front(requester.requests);
    requester.sent = requester.awaited = 0;
    requester.walked = requester.retired;
    requester.fenced = false;
    requester.recovering = true;
    step.send(RewindSend{.psn = requester.unacknowledged,
                         .first_psn = oldest.first_psn,
                         .ring_position = oldest.ring_position,
                         .request_number = requester.retired,
                         .reads_before = requester.reads_retired,
                         .pass = ++requester.pass,
                         .halt = halt});
}

}  // namespace

void stop_timer(TstormRequester& requester, Step& step) {
    if (requester.timer != TimerUse::Stopped) {
        requester.timer = TimerUse::Stopped;
        step.send(SetTimer{0, ++requester.timer_serial});
    }
}

void restart_ack_timer(TstormRequester& requester, Step& step) {
    if (requester.awaited > 0 && requester.ack_timeout_microseconds > 0) {
        start_timer(requester, TimerUse::AckTimeout, requester.ack_timeout_microseconds, step);
    } else {
        stop_timer(requester, step);
    }
}

void retry(TstormQp& qp, Step& step) {
    TstormRequester& requester = qp.requester;
    if (requester.retries_used++ == requester.retries) {
        fail(qp, Status::RetryExceeded, step);
        return;
    }
    rewind(requester, false, step);
    stop_timer(requester, step);
}

void retry_after_delay(TstormQp& qp, Syndrome rnr, Step& step) {
    TstormRequester& requester = qp.requester;
    if (requester.rnr_retries != kEndlessRnrRetries &&
        requester.rnr_retries_used++ == requester.rnr_retries) {
        fail(qp, Status::RnrRetryExceeded, step);
        return;
    }
    // The peer is alive, so earlier timeouts must not add up over a long wait for a receive.
    requester.retries_used = 0;
    rewind(requester, true, step);
    start_timer(requester, TimerUse::RnrDelay, rnr_delay_microseconds(rnr), step);
}

void timer_expired(const TimerExpired& expiry, TstormQp& qp, Step& step) {
    TstormRequester& requester = qp.requester;
    if (!is_current(qp.common, step) || expiry.serial != requester.timer_serial) {
        return;
    }
    const TimerUse use = requester.timer;
    requester.timer = TimerUse::Stopped;
    if (use == TimerUse::RnrDelay) {
        step.took(Branch::Nak);
        rewind(requester, false, step);
    } else {
        retry(qp, step);
    }
}

}  // namespace stormsim::microcode::tstorm
