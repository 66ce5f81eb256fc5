#pragma once

#include <optional>
#include <string>

#include "models/base/parameter.h"
#include "models/base/units.h"
#include "models/hsi/verbs.h"

namespace stormsim {

inline constexpr Bytes kLargestMessage = 1_GiB;

/// How host software learns of completions.
enum class Notification : u8 { Polling, Interrupts };

/// Node 0 posts to node 1. An empty optional is "auto"; the functions below resolve those.
struct WorkloadConfig {
    STORMSIM_RECORD(WorkloadConfig);
    STORMSIM_PARAMETER(Operation, op, Operation::Write, .choices = {"write", "read", "send"},
                       .meaning = "What node 0 posts", .source = "assumed");
    STORMSIM_PARAMETER(Bytes, size, 64_KiB, .min = 0_B, .max = kLargestMessage,
                       .meaning = "Payload of each message", .source = "perftest's bandwidth tests");
    STORMSIM_PARAMETER(std::string, size_cdf, {}, .meaning = "Size distribution file, in place of size",
                       .source = "assumed: none");
    STORMSIM_PARAMETER(u32, qps, 1, .min = 1, .max = kMostQps,
                       .meaning = "Connections; messages go round robin over them", .source = "perftest");
    STORMSIM_PARAMETER(u32, depth, 16, .min = 1, .max = 16384, .meaning = "Requests outstanding on each QP",
                       .source = "assumed");
    STORMSIM_PARAMETER(std::optional<u64>, messages, {}, .min = 1, .max = 1'000'000'000'000,
                       .meaning = "Messages in all; auto is 1,000, or 8 per QP if that is more",
                       .source = "assumed");
    STORMSIM_PARAMETER(std::optional<u64>, warmup, {}, .min = 0, .max = 1'000'000'000'000,
                       .meaning =
                           "First messages, which are not measured; auto is a tenth, and at least "
                           "one per QP if that leaves any",
                       .source = "assumed");
    STORMSIM_PARAMETER(u32, sges, 1, .min = 1, .max = kMostSges,
                       .meaning = "Pieces that each local buffer is given in", .source = "perftest");
    STORMSIM_PARAMETER(Bytes, inline_size, 0_B, .min = 0_B, .max = Bytes(kMostInlineBytes),
                       .meaning = "Sends and Writes up to this size carry their payload in the WQE",
                       .source = "perftest's bandwidth tests");
    STORMSIM_PARAMETER(u32, signal_interval, 1, .min = 1, .max = 16384,
                       .meaning = "One request in this many, and a QP's last, asks for a completion",
                       .source = "assumed");
    STORMSIM_PARAMETER(u32, cqs, 1, .min = 1, .max = kMostQps,
                       .meaning = "Completion queues on each node, which the QPs share round robin",
                       .source = "perftest");
    STORMSIM_PARAMETER(Notification, notification, Notification::Polling,
                       .choices = {"polling", "interrupts"}, .meaning = "How software learns of completions",
                       .source = "perftest");
    STORMSIM_PARAMETER(std::optional<u64>, receive_depth, {}, .min = 1, .max = 32767,
                       .meaning = "Receives kept posted on each QP for Sends; auto is twice the depth",
                       .source = "assumed");
};

inline u64 total_messages(const WorkloadConfig& config) {
    const u64 per_qp = 8 * u64{config.qps};
    return config.messages.value_or(per_qp > 1000 ? per_qp : 1000);
}

inline u64 warmup_messages(const WorkloadConfig& config) {
    const u64 total = total_messages(config);
    const bool one_per_qp = total / 10 < config.qps && config.qps < total;
    return config.warmup.value_or(one_per_qp ? config.qps : total / 10);
}

inline u32 receive_depth(const WorkloadConfig& config) {
    return static_cast<u32>(config.receive_depth.value_or(lesser(2 * config.depth, 32767U)));
}

}  // namespace stormsim
