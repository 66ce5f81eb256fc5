// A connection's three timers, and the retransmission timeout of RFC 6298.

#include "models/microcode/iwarp/tstorm/tstorm.h"

namespace stormsim::microcode::iwarp::tstorm {

void start_timer(TstormIwarp& qp, StreamTimer timer, u32 microseconds, Step& step) {
    step.took(Branch::TimerStarted);
    qp.timer_runs[raw(timer)] = true;
    step.send(SetStreamTimer{microseconds, ++qp.timer_serials[raw(timer)], timer});
}

void stop_timer(TstormIwarp& qp, StreamTimer timer, Step& step) {
    if (qp.timer_runs[raw(timer)]) {
        qp.timer_runs[raw(timer)] = false;
        step.send(SetStreamTimer{0, ++qp.timer_serials[raw(timer)], timer});
    }
}

void restart_retransmit_timer(TstormIwarp& qp, Step& step) {
    const TcpSender& sender = qp.sender;
    if (sender.unacknowledged == sender.sent && !(sender.blocked && sender.window == 0)) {
        stop_timer(qp, StreamTimer::Retransmit, step);
        return;
    }
    const u32 most = qp.settings.max_rto;
    start_timer(qp, StreamTimer::Retransmit,
                sender.rto > most >> sender.backoff ? most : sender.rto << sender.backoff, step);
}

void set_rto(TstormIwarp& qp) {
    const u32 rto = qp.sender.smoothed_rtt / 8 + qp.sender.rtt_variation;
    qp.sender.rto = rto > qp.settings.min_rto ? rto : qp.settings.min_rto;
}

void sample_round_trip(TstormIwarp& qp, u32 microseconds) {
    constexpr u32 kLongest = 1U << 27U;  // Keeps the sums within 32 bits
    TcpSender& sender = qp.sender;
    // The clock may have been about to tick.
    const u32 sample = lesser(microseconds, kLongest) + 1;
    if (sender.smoothed_rtt == 0) {
        sender.smoothed_rtt = 8 * sample;
        sender.rtt_variation = 2 * sample;
    } else {
        const u32 smoothed = sender.smoothed_rtt / 8;
        sender.rtt_variation +=
            (sample > smoothed ? sample - smoothed : smoothed - sample) - sender.rtt_variation / 4;
        sender.smoothed_rtt += sample - smoothed;
    }
    set_rto(qp);
}

void timer_expired(const StreamTimerExpired& expiry, TstormIwarp& qp, Step& step) {
    if (!is_live(qp, step) || raw(expiry.timer) >= kStreamTimers ||
        expiry.serial != qp.timer_serials[raw(expiry.timer)]) {
        return;
    }
    qp.timer_runs[raw(expiry.timer)] = false;
    if (qp.frozen || (qp.suspended && expiry.timer == StreamTimer::Retransmit)) {
        step.took(Branch::Ignored);  // Resuming starts them again
        return;
    }
    switch (expiry.timer) {
        case StreamTimer::Retransmit: retransmit_timer_expired(qp, step); break;
        case StreamTimer::Idle:
            step.took(Branch::Waiting);
            idle_timer_expired(expiry.now, qp, step);
            break;
        case StreamTimer::DelayedAck:
            step.took(Branch::Responding);
            if (qp.receiver.unacknowledged_segments > 0) {
                acknowledge(qp, Urgency::Now, step);
            }
            break;
    }
}

}  // namespace stormsim::microcode::iwarp::tstorm
