#include "testbenches/workload/message_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/input_error.h"

namespace stormsim {
namespace {

constexpr u64 kCacheLineBytes = 64;
constexpr u64 kPageBytes = 4096;

double in_gibibytes(double bytes) { return bytes / static_cast<double>((1_GiB).count()); }
double in_gibibytes(Bytes size) { return in_gibibytes(static_cast<double>(size.count())); }

void check(const WorkloadConfig& config, const SizeDistribution& sizes) {
    const u64 messages = total_messages(config);
    if (warmup_messages(config) >= messages) {
        throw InputError(fmt::format("workload.warmup: {} leaves none of the {} messages to measure",
                                     warmup_messages(config), messages));
    }
    if (config.signal_interval > config.depth) {
        throw InputError(fmt::format(
            "workload.signal_interval: {} is above workload.depth, {}, so a full queue would never complete",
            config.signal_interval, config.depth));
    }
    if (config.cqs > config.qps) {
        throw InputError(
            fmt::format("workload.cqs: {} is more than workload.qps, {}", config.cqs, config.qps));
    }
    if (u64{config.qps} * config.depth > MessagePlan::kMostRequests) {
        throw InputError(fmt::format("workload.qps x workload.depth: {} x {} is above the limit of {}",
                                     config.qps, config.depth, MessagePlan::kMostRequests));
    }
    if (config.op == Operation::Send &&
        u64{config.qps} * receive_depth(config) > 2 * MessagePlan::kMostRequests) {
        throw InputError(
            fmt::format("workload.qps x workload.receive_depth: {} x {} is above the limit of {}", config.qps,
                        receive_depth(config), 2 * MessagePlan::kMostRequests));
    }
    if (!sizes.is_fixed() && messages > MessagePlan::kMostDrawnSizes) {
        throw InputError(fmt::format("workload.messages: {} is above the limit of {} with workload.size_cdf",
                                     messages, MessagePlan::kMostDrawnSizes));
    }
    if (static_cast<double>(messages) * sizes.mean() > 0x1p60) {
        throw InputError("workload.messages x workload.size: the payload is above the limit of 2^60 bytes");
    }
    const u64 unverified = lesser(messages, u64{config.qps} * config.signal_interval);
    const double gibibytes = in_gibibytes(static_cast<double>(unverified) * sizes.mean());
    if (gibibytes > in_gibibytes(MessagePlan::kMostUnverified)) {
        throw InputError(fmt::format(
            "workload.qps x workload.signal_interval x size: {:.1f} GiB would await checking at once, above "
            "the limit of {} GiB",
            gibibytes, in_gibibytes(MessagePlan::kMostUnverified)));
    }
}

}  // namespace

MessagePlan::MessagePlan(const WorkloadConfig& config, u64 seed)
    : sizes_(config.size_cdf.empty() ? SizeDistribution(config.size)
                                     : SizeDistribution::read(config.size_cdf)),
      seed_(seed),
      qps_(config.qps),
      messages_(total_messages(config)),
      warmup_(warmup_messages(config)),
      alignment_(sizes_.is_fixed() && sizes_.largest() >= kPageBytes ? kPageBytes : kCacheLineBytes),
      shift_bytes_(sizes_.is_fixed() ? lesser(stride(sizes_.largest()), kPageBytes) : kCacheLineBytes) {
    check(config, sizes_);
    const u64 window = config.op == Operation::Send ? receive_depth(config) : config.depth;
    if (sizes_.is_fixed()) {
        total_bytes_ = messages_ * sizes_.largest();
        warmup_bytes_ = warmup_ * sizes_.largest();
    }
    for (u32 qp = 0; qp < qps_; ++qp) {
        const u64 ring_bytes =
            sizes_.is_fixed() ? lesser(window, quota(qp)) * stride(sizes_.largest()) : survey(qp, window);
        ring_starts_.push_back(ring_starts_.back() + ring_bytes);
    }
    if (Bytes(destination_bytes()) > kLargestBuffer) {
        throw InputError(fmt::format(
            "workload.qps x workload.{} x size: the messages in flight need {:.1f} GiB of registered memory, "
            "above the limit of {} GiB",
            config.op == Operation::Send ? "receive_depth" : "depth",
            in_gibibytes(Bytes(destination_bytes())), in_gibibytes(kLargestBuffer)));
    }
}

/// Adds up one QP's drawn sizes and returns the size of its ring: its worst window of messages, and the
/// gap that is left when the largest does not fit before the end.
u64 MessagePlan::survey(u32 qp, u64 window) {
    u64 in_window = 0;
    u64 worst = 0;
    u64 largest = 0;
    for (u64 sequence = 0; sequence < quota(qp); ++sequence) {
        const u32 bytes = sizes_.size_of(seed_, index(qp, sequence));
        total_bytes_ += bytes;
        warmup_bytes_ += index(qp, sequence) < warmup_ ? bytes : 0;
        in_window += stride(bytes);
        if (sequence >= window) {
            in_window -= stride(sizes_.size_of(seed_, index(qp, sequence - window)));
        }
        worst = std::max(worst, in_window);
        largest = std::max(largest, stride(bytes));
    }
    return quota(qp) <= window ? worst : worst + largest;
}

MessagePlan::Message MessagePlan::next(u32 qp, Cursor& cursor) const {
    const u64 message = index(qp, cursor.passed++);
    const u32 bytes = sizes_.size_of(seed_, message);
    if (ring_starts_[qp] + cursor.offset + stride(bytes) > ring_starts_[qp + 1]) {
        cursor.offset = 0;
        ++cursor.laps;
    }
    const u64 destination = ring_starts_[qp] + cursor.offset;
    cursor.offset += stride(bytes);
    return {.index = message,
            .bytes = bytes,
            .source = destination + cursor.laps % kSourceShifts * shift_bytes_,
            .destination = destination};
}

}  // namespace stormsim
