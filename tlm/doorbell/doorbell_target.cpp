#include "tlm/doorbell/doorbell_target.h"

#include <bit>
#include <utility>

#include "tlm/doorbell/doorbell_mirror.h"

namespace stormsim {
namespace {

DoorbellWrite fields_of(const BarWrite& write) {
    return {.offset = write.offset, .value = write.value, .bytes = static_cast<u8>(write.bytes)};
}

}  // namespace

DoorbellTarget::DoorbellTarget(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric,
                               InterruptUnit& interrupts)
    : sc_module(name),
      config_(config.doorbell),
      cycle_(Cycles(1) / config.core.clock),
      service_time_(config_.service / config.core.clock),
      interrupts_(interrupts),
      queue_(config_.fifo, config_.aggregation, config_.overflow == DoorbellOverflow::Drop),
      port_(
          fabric, {}, [](Envelope& /*envelope*/) {},
          [this] { alarm_.ring_at(in_the_loop_ ? now() : std::max(now(), engine_.free_at())); }),
      clock_("clock", config.core.clock, [this] { return tick(); }) {}

bool DoorbellTarget::accept(BarWrite& write) {
    const DoorbellWrite fields = fields_of(write);
    counts_.writes += write.continues ? 0 : 1;
    if (const std::optional<qed::DirectPiece> piece = qed::direct_piece(write.offset, write.bytes)) {
        note_piece(*piece);
    } else if (fields.is_to(qed::bar::kClearOverflow)) {
        counts_.recoveries += std::exchange(overflowed_, false) ? 1 : 0;
    }
    if (in_the_loop_) {
        send_to_rtl(fields);
    } else if (pass_at_once(fields) || enqueue(fields)) {
        return true;
    } else {
        full_.set(1, now());
    }
    stalled_ = &write;
    return false;
}

bool DoorbellTarget::pass_at_once(const DoorbellWrite& write) {
    if (queue_.size() > 0 || queue_.has_overflowed()) {
        return false;
    }
    const std::optional<Doorbell> doorbell = decode_bar_write(write.offset, write.value, write.bytes);
    if (!doorbell || !can_pass(*doorbell)) {
        return false;
    }
    if (rtl_ != nullptr) {
        mirror_write(*rtl_, write, DoorbellOutcome::Queued);
    }
    reserve_and_pass(*doorbell);
    return true;
}

bool DoorbellTarget::enqueue(const DoorbellWrite& write) {
    const bool was_filling = queue_.direct().is_filling();
    const std::optional<DoorbellOutcome> outcome = queue_.take(write);
    if (rtl_ != nullptr) {
        mirror_write(*rtl_, write, outcome);
    }
    if (outcome) {
        note(*outcome);
    }
    // In any other case `can_pass` has seen the head, and has arranged for it.
    if ((was_filling || queue_.has_overflowed() || qed::direct_piece(write.offset, write.bytes)) &&
        queue_.offers()) {
        alarm_.ring_at(now());
    }
    return outcome.has_value();
}

void DoorbellTarget::note(DoorbellOutcome outcome) {
    switch (outcome) {
        case DoorbellOutcome::Merged: ++counts_.aggregated; break;
        case DoorbellOutcome::Ignored: ++counts_.ignored; break;
        case DoorbellOutcome::Overflowed:
            overflowed_ = true;
            interrupts_.raise_attention();
            [[fallthrough]];
        case DoorbellOutcome::Dropped: ++counts_.dropped; break;
        default: break;
    }
}

void DoorbellTarget::note_piece(const qed::DirectPiece& piece) {
    counts_.direct_packets += piece.offset == 0 ? 1 : 0;
    pieces_stored_ = std::max(pieces_stored_, now()) + cycle_;
    give_up_at_ = now() + config_.direct_timeout;
    direct_timer_.ring_at(*give_up_at_);
}

/// The timer is outside the block that has RTL, and acts as a driver would.
void DoorbellTarget::time_out() {
    if (stalled_ != nullptr) {
        give_up_at_ = now() + config_.direct_timeout;
    }
    if (give_up_at_ > now()) {
        return direct_timer_.ring_at(*give_up_at_);
    }
    give_up_at_.reset();
    const DoorbellWrite abort{.offset = qed::bar::kAbortDirectPacket, .bytes = qed::bar::kRegisterBytes};
    if (in_the_loop_ && held_by_rtl_ + receipts_due_ > 0) {
        send_to_rtl(abort);
    } else if (queue_.direct().is_filling()) {
        enqueue(abort);
    }
}

/// If not, arranges for `drain` to run when that may have changed.
bool DoorbellTarget::can_pass(const Doorbell& doorbell) {
    const Duration start = std::max(engine_.free_at(), doorbell.is_beat() ? pieces_stored_ : Duration{});
    if (start > now()) {
        alarm_.ring_at(start);
        return false;
    }
    return port_.has_room(lane_of(doorbell.kind));
}

void DoorbellTarget::reserve_and_pass(const Doorbell& doorbell) {
    if (rtl_ != nullptr) {
        mirror_pass(*rtl_, doorbell, stalled_ != nullptr);
    }
    port_.reserve(lane_of(doorbell.kind));
    pass(doorbell);
}

void DoorbellTarget::pass(const Doorbell& doorbell) {
    const Duration end = engine_.occupy(now(), service_time_);
    if (ActivityProbe* probe = port_.probes().activity) {
        probe->doorbell_passed({end - service_time_, end}, {doorbell.object, doorbell.kind});
    }
    if (doorbell.is_beat()) {
        return gather(doorbell);
    }
    Envelope& envelope = port_.take();
    doorbell.write_to(envelope.message);
    port_.send(envelope);
}

void DoorbellTarget::gather(const Doorbell& beat) {
    auto* const packet = reinterpret_cast<u8*>(direct_packet_.words);
    std::memcpy(packet + gathered_, beat.body, sizeof beat.body);
    gathered_ += sizeof beat.body;
    const u32 bytes = direct_packet_bytes(packet);
    if (gathered_ < bytes) {
        return port_.release(DirectPacket::kLane);
    }
    gathered_ = 0;
    ++counts_.direct_assembled;
    Envelope& envelope = port_.take();
    compose<DirectPacket>(envelope.message, beat.object, bytes) = direct_packet_;
    port_.send(envelope);
}

void DoorbellTarget::drain() {
    while (queue_.offers() && can_pass(queue_.front())) {
        const Doorbell doorbell = queue_.pop();
        reserve_and_pass(doorbell);
        if (stalled_ != nullptr && !doorbell.is_beat()) {
            queue_.take(fields_of(*stalled_));
            full_.set(0, now());
            from_pcie.respond(*std::exchange(stalled_, nullptr));
        }
    }
}

u32 DoorbellTarget::held() const {
    return static_cast<u32>(in_the_loop_ ? std::max<i64>(held_by_rtl_, 0) : static_cast<i64>(queue_.size()));
}

u32 DoorbellTarget::status() const {
    const u32 used = std::min(held() + receipts_due_, config_.fifo);
    alignas(4) u8 status[qed::DoorbellStatus::kBytes] = {};
    qed::DoorbellStatus::overflowed.set(status, overflowed_);
    qed::DoorbellStatus::empty.set(status, used == 0);
    qed::DoorbellStatus::room.set(status, config_.fifo - used);
    return std::bit_cast<u32>(status);
}

DoorbellStatistics DoorbellTarget::statistics() const {
    DoorbellStatistics result = counts_;
    result.utilization = engine_.share(now());
    result.full = full_.share(now());
    return result;
}

std::string DoorbellTarget::waiting() const {
    if (held() == 0) {
        return "";
    }
    const std::string count = std::to_string(held());
    if (!in_the_loop_ && !queue_.offers()) {
        return count + " doorbells wait for the rest of a direct packet";
    }
    return count + " doorbells wait for room in " +
           name_of(lane_of(in_the_loop_ ? offered_ : queue_.front().kind));
}

}  // namespace stormsim
