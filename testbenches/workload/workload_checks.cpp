#include "testbenches/workload/workload_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "models/base/input_error.h"
#include "testbenches/workload/pattern.h"
#include "testbenches/workload/post_schedule.h"

namespace stormsim {
namespace {

constexpr u64 kMostRequests = 4U << 20U;
constexpr u64 kMostConnections = 1U << 20U;
constexpr u64 kMostRequestsOfAll = 32U << 20U;
constexpr u64 kMostKeysOfAll = 16U << 20U;
/// Whatever is drawn is added up before the run.
constexpr u64 kMostDrawn = 100'000'000;
constexpr double kMostRegisteredGibibytes = 64;
/// Payload stays in simulated memory, and so in real memory, until its completion is polled.
constexpr double kMostUnverifiedGibibytes = 8;

template <class... Arguments>
void refuse_if(bool bad, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
    if (bad) {
        throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
    }
}

bool posts(const WorkloadConfig& config, WorkloadOp operation) {
    return operation_share(config, operation) > 0;
}

u32 operations_in(const WorkloadConfig& config) {
    return static_cast<u32>(
        std::ranges::count_if(kAllOperations, [&](WorkloadOp op) { return posts(config, op); }));
}

void check_ping_pong(const WorkloadConfig& config, const SizeDistribution& sizes) {
    const std::pair<bool, const char*> rivals[] = {{is_mix(config), "workload.mix"},
                                                   {config.bidirectional, "workload.bidirectional"},
                                                   {is_open_loop(config), "workload.open_loop"},
                                                   {config.batch > 1, "workload.batch"},
                                                   {config.outstanding.has_value(), "workload.outstanding"}};
    for (const auto& [given, key] : rivals) {
        refuse_if(
            given,
            "workload.ping_pong: has one message of workload.op under way at a time, which rules out {}",
            key);
    }
    refuse_if(config.op.fetches() && config.signal_interval > 1,
              "workload.signal_interval: each Read or atomic of a workload.ping_pong needs its completion");
    refuse_if(
        config.op == Operation::Write && sizes.quantile(0) == 0,
        "workload.ping_pong: software cannot see an empty Write arrive; raise workload.size, or use Sends");
}

void check_pattern(const WorkloadConfig& config) {
    refuse_if(config.bidirectional || config.ping_pong, "workload.{}: needs a workload.pattern of pair",
              config.bidirectional ? "bidirectional" : "ping_pong");
    const u64 on_one_node = most_incoming_qps(config) + (config.pattern == Pattern::Incast ? 0 : config.qps);
    refuse_if(on_one_node > kMostQps,
              "workload.qps: with this workload.pattern a node would have {} QPs, above the limit of {}",
              on_one_node, kMostQps);
    const u64 connections = u64{config.qps} * posting_nodes(config);
    refuse_if(connections > kMostConnections,
              "workload.qps: {} on each of {} nodes is above the limit of {} in all", config.qps,
              posting_nodes(config), kMostConnections);
    const u32 depth = config.depth + (uses_receives(config) ? receive_depth(config) : 0);
    refuse_if(connections * depth > kMostRequestsOfAll,
              "workload.qps x workload.depth: the queues of all nodes would hold {} requests, above the "
              "limit of {}",
              connections * depth, kMostRequestsOfAll);
    const u64 keys =
        u64{config.regions} * operations_in(config) * buffers_per_operation(config) * config.nodes;
    refuse_if(keys > kMostKeysOfAll,
              "workload.regions: all nodes together would have {} keys, above the limit of {}", keys,
              kMostKeysOfAll);
}

void check_queues(const WorkloadConfig& config) {
    refuse_if(
        config.signal_interval > config.depth,
        "workload.signal_interval: {} is above workload.depth, {}, so a full queue would never complete",
        config.signal_interval, config.depth);
    // Requests that no completion covers yet must leave room for the next post.
    const u32 needed = config.batch + config.signal_interval - std::gcd(config.batch, config.signal_interval);
    refuse_if(needed > config.depth,
              "workload.batch: {} with a workload.signal_interval of {} needs a workload.depth of {}, not {}",
              config.batch, config.signal_interval, needed, config.depth);
    refuse_if(
        config.outstanding.value_or(needed) < needed,
        "workload.outstanding: {} is below the {} that workload.batch and workload.signal_interval need",
        config.outstanding.value_or(0), needed);
    refuse_if(config.cqs > config.qps, "workload.cqs: {} is more than workload.qps, {}", config.cqs,
              config.qps);
    refuse_if(u64{config.qps} * config.depth > kMostRequests,
              "workload.qps x workload.depth: {} x {} is above the limit of {}", config.qps, config.depth,
              kMostRequests);
    refuse_if(uses_receives(config) && u64{config.qps} * receive_depth(config) > 2 * kMostRequests,
              "workload.qps x workload.receive_depth: {} x {} is above the limit of {}", config.qps,
              receive_depth(config), 2 * kMostRequests);
    const u32 buffers = operations_in(config) * buffers_per_operation(config);
    refuse_if(u64{config.regions} * buffers >= kMostKeys,
              "workload.regions: {} for each of a node's {} buffers is above the limit of {} keys",
              config.regions, buffers, kMostKeys - 1);
}

void check_volume(const WorkloadConfig& config, const SizeDistribution& sizes) {
    const u64 messages = total_messages(config);
    const u64 warmup = warmup_messages(config);
    refuse_if(warmup >= messages, "workload.warmup: {} leaves none of the {} messages to measure", warmup,
              messages);
    refuse_if(messages - warmup < posting_nodes(config),
              "workload.messages: counts those of all nodes, and each needs one after workload.warmup");
    const char* const drawn = !sizes.is_fixed()                      ? "workload.size_cdf"
                              : is_mix(config)                       ? "workload.mix"
                              : config.qp_choice != Pick::RoundRobin ? "this workload.qp_choice"
                                                                     : nullptr;
    refuse_if(drawn != nullptr && messages > kMostDrawn,
              "workload.messages: {} is above the limit of {} with {}", messages, kMostDrawn, drawn);
    refuse_if(static_cast<double>(messages) * sizes.mean() > 0x1p60,
              "workload.messages x workload.size: the payload is above the limit of 2^60 bytes");
    const u64 unverified = lesser(messages, u64{config.qps} * config.signal_interval * posting_nodes(config));
    const double gibibytes = static_cast<double>(unverified) * sizes.mean() / 0x1p30;
    refuse_if(
        gibibytes > kMostUnverifiedGibibytes,
        "workload.qps x workload.signal_interval x size: {:.1f} GiB would await checking at once, above "
        "the limit of {} GiB",
        gibibytes, kMostUnverifiedGibibytes);
}

std::vector<std::string> idle_beside_flow_file(const WorkloadConfig& config) {
    const WorkloadConfig usual;
    const std::pair<bool, const char*> cases[] = {
        {config.qps != usual.qps, "qps"},
        {config.warmup.has_value(), "warmup"},
        {config.sges != usual.sges, "sges"},
        {config.signal_interval != usual.signal_interval, "signal_interval"},
        {config.cqs != usual.cqs, "cqs"},
        {config.batch != usual.batch, "batch"},
        {config.qp_choice != usual.qp_choice, "qp_choice"},
        {config.outstanding.has_value(), "outstanding"},
        {config.regions != usual.regions, "regions"}};
    std::vector<std::string> lines;
    for (const auto& [given, key] : cases) {
        if (given) {
            lines.push_back(fmt::format("workload.{} has no effect with workload.flow_file", key));
        }
    }
    return lines;
}

}  // namespace

void check_workload(const WorkloadConfig& config, const SizeDistribution& sizes) {
    const OpenLoopConfig& open = config.open_loop;
    refuse_if((open.load && open.data_rate) || (open.message_rate && (open.load || open.data_rate)),
              "workload.open_loop: give only one of load, data_rate and message_rate");
    if (config.pattern != Pattern::Pair) {
        check_pattern(config);
    }
    if (config.ping_pong) {
        check_ping_pong(config, sizes);
    }
    check_queues(config);
    check_volume(config, sizes);
}

void check_service(const WorkloadConfig& config, const SizeDistribution& sizes, Bytes path_mtu) {
    if (config.service == RoceService::Xrc) {
        refuse_if(config.pattern == Pattern::Pair && posting_nodes(config) * config.qps > kMostQps,
                  "workload.qps: XRC needs a QP for each direction, and a node has at most {}", kMostQps);
    }
    if (is_reliable(config.service)) {
        return;
    }
    const bool datagrams = config.service == RoceService::Ud;
    for (const WorkloadOp op : kAllOperations) {
        const bool is_write = op.operation() == Operation::Write;
        refuse_if(posts(config, op) && (op.fetches() || (datagrams && is_write)),
                  "roce.service: {} has no {}; set workload.op to {}", datagrams ? "ud" : "uc",
                  kOperationKeys[raw(op)],
                  datagrams ? "send or send_imm" : "write, write_imm, send or send_imm");
        refuse_if(posts(config, op) && is_write && sizes.quantile(0) == 0,
                  "workload.size: nothing shows whether an empty Write of roce.service uc has arrived");
    }
    refuse_if(datagrams && sizes.largest() > path_mtu.count(),
              "workload.{}: a datagram of roce.service ud holds at most the path MTU of {} bytes, not {}",
              config.size_cdf.empty() ? "size" : "size_cdf", path_mtu.count(), sizes.largest());
    refuse_if(datagrams && config.inline_size.count() > kMostDatagramInlineBytes,
              "workload.inline_size: at most {} bytes can be inline with roce.service ud, not {}",
              kMostDatagramInlineBytes, config.inline_size.count());
}

void check_for_flow_file(const WorkloadConfig& config) {
    const std::pair<bool, const char*> rivals[] = {{config.op != Operation::Write, "workload.op"},
                                                   {is_mix(config), "workload.mix"},
                                                   {!config.size_cdf.empty(), "workload.size_cdf"},
                                                   {config.pattern != Pattern::Pair, "workload.pattern"},
                                                   {config.bidirectional, "workload.bidirectional"},
                                                   {config.ping_pong, "workload.ping_pong"},
                                                   {is_open_loop(config), "workload.open_loop"},
                                                   {!config.script.empty(), "workload.script"},
                                                   {config.service != RoceService::Rc, "roce.service"}};
    for (const auto& [given, key] : rivals) {
        refuse_if(given,
                  "workload.flow_file: its flows are reliable Writes, with sizes, ends and times of their "
                  "own, which rules out {}",
                  key);
    }
    refuse_if(config.size == 0_B, "workload.size: flows cannot be cut into empty messages");
}

void check_flows_of_node(u32 node, u32 qps, u64 buffer_bytes) {
    refuse_if(qps > kMostQps,
              "workload.flow_file: node {} is an end of {} flows, each with a QP, above the limit of {}",
              node, qps, kMostQps);
    const double gibibytes = static_cast<double>(buffer_bytes) / 0x1p30;
    refuse_if(gibibytes > kMostRegisteredGibibytes,
              "workload.flow_file: the flows of node {} need {:.1f} GiB of registered memory, above the "
              "limit of {} "
              "GiB; lower workload.depth or workload.size",
              node, gibibytes, kMostRegisteredGibibytes);
}

void check_for_iwarp(const WorkloadConfig& config) {
    for (const WorkloadOp op : kAllOperations) {
        refuse_if(posts(config, op) && (op.has_immediate() || op.is_atomic()),
                  "workload.{}: {} needs a protocol of roce", is_mix(config) ? "mix" : "op",
                  kOperationKeys[raw(op)]);
    }
    refuse_if(posts(config, Operation::Read) && config.sges > 1,
              "workload.sges: a Read has one SGE with this protocol, not {}", config.sges);
    refuse_if(config.inline_size.count() > kMostIwarpInlineBytes,
              "workload.inline_size: at most {} bytes can be inline with this protocol, not {}",
              kMostIwarpInlineBytes, config.inline_size.count());
}

void check_registered_memory(const WorkloadConfig& config, u64 buffer_bytes) {
    const double gibibytes = static_cast<double>(buffer_bytes) * config.regions / 0x1p30;
    refuse_if(
        gibibytes > kMostRegisteredGibibytes,
        "{}workload.qps x workload.{} x size: the messages in flight need {:.1f} GiB of registered memory, "
        "above the limit of {} GiB",
        config.regions > 1 ? "workload.regions x " : "",
        share_that(config, &WorkloadOp::takes_receive) == 1 ? "receive_depth" : "depth", gibibytes,
        kMostRegisteredGibibytes);
}

std::vector<std::string> idle_settings(const WorkloadConfig& config) {
    if (!config.flow_file.empty()) {
        return idle_beside_flow_file(config);
    }
    const WorkloadConfig usual;
    const std::pair<bool, const char*> cases[] = {
        {is_mix(config) && operations_in(config) == 1,
         "workload.mix gives weight to one operation only, so every message is of that one"},
        {config.pattern == Pattern::Pair && config.nodes > 2 && config.script.empty(),
         "only nodes 0 and 1 have traffic unless workload.pattern says otherwise"},
        {share_that(config, &WorkloadOp::is_atomic) == 1 &&
             (!config.size_cdf.empty() || (config.size != usual.size && config.size != 8_B)),
         "workload.size and workload.size_cdf have no effect on atomics, which have 8 bytes"},
        {config.flow_format != usual.flow_format,
         "workload.flow_format has no effect without workload.flow_file"},
        {config.service != usual.service && !config.script.empty(),
         "roce.service has no effect on a script, which chooses the types of its QPs"},
        {config.qp_skew != usual.qp_skew && config.qp_choice != Pick::Zipf,
         "workload.qp_skew has no effect unless workload.qp_choice is zipf"},
        {config.region_skew != usual.region_skew && config.region_choice != Pick::Zipf,
         "workload.region_skew has no effect unless workload.region_choice is zipf"},
        {config.region_choice != usual.region_choice && config.regions == 1,
         "workload.region_choice has no effect unless workload.regions is above 1"},
        {config.open_loop.arrivals != usual.open_loop.arrivals && !is_open_loop(config),
         "workload.open_loop.arrivals has no effect without a load, data_rate or message_rate beside it"}};
    std::vector<std::string> lines;
    for (const auto& [applies, line] : cases) {
        if (applies) {
            lines.emplace_back(line);
        }
    }
    return lines;
}

}  // namespace stormsim
