#include "testbenches/script/stimulus.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "testbenches/script/dice.h"
#include "testbenches/script/parser.h"
#include "testbenches/script/random_traffic.h"

namespace stormsim {
namespace script {
namespace {

std::string statement(const char* verb, const RandomMessage& message, u32 node, const RandomBuffer& buffer) {
    const bool automatic = std::ranges::count(buffer.places, "auto") == std::ssize(buffer.places);
    std::string queue = fmt::format("qp=q{}", message.qp);
    if (node != message.node && !message.srq.empty()) {
        queue = "srq=" + message.srq;
    } else if (message.service == Service::Xrc) {
        queue += " srq=" + message.srq;
    }
    const std::string amount =
        is_atomic(message.operation) ? message.operands : fmt::to_string(fmt::join(buffer.sizes, "+"));
    return fmt::format("{} {} {} node={}{}", verb, amount, queue, node,
                       automatic ? "" : fmt::format(" local={}", fmt::join(buffer.places, ",")));
}

const char* expectation(const RandomMessage& message) { return message.troubled ? " expect=any" : ""; }

std::string request_text(const RandomMessage& message) {
    const Action action = message.operation == Operation::CompareSwap ? Action::CompareSwap
                          : message.operation == Operation::FetchAdd  ? Action::FetchAdd
                                                                      : Action{raw(message.operation)};
    std::string text = message.before + statement(name_of(action), message, message.node, message.local);
    if (message.operation != Operation::Send) {
        text += message.far.places.front() == "auto" ? "" : " remote=" + message.far.places.front();
    }
    if (message.takes_receive() && message.receive().sizes.empty()) {
        text += " no_recv";
    }
    return fmt::format("{}{}{}{}{}{}{}{}\n{}", text, message.options, message.inline_data ? " inline" : "",
                       message.fence ? " fence" : "", message.unsignalled ? " unsignalled" : "",
                       expectation(message), message.remark.empty() ? "" : "  #", message.remark,
                       message.after);
}

/// Where RNR retries can run out, and with iWARP, UC and UD, a wait makes sure that the chip knows of the
/// receives. Frames count from the first round's requests: what an earlier wait sees, such as keep-alives,
/// would take the faults that are meant for the traffic, and no later frame need pass a reordered one.
std::string round_text(std::span<const RandomMessage> messages, const RandomTraffic& traffic,
                       bool receives_first, Dice& dice) {
    const u64 round = messages.front().round;
    const auto statements_of = [&](const std::map<u64, std::string>& by_round) {
        return by_round.contains(round) ? by_round.at(round) : "";
    };
    std::string first;
    std::string text;
    std::string late;
    std::set<std::pair<u64, u32>> late_queues;
    for (const RandomMessage& message : messages) {
        if (!message.receive().sizes.empty()) {
            if (message.late_receive) {
                late_queues.emplace(message.qp, message.node);
            }
            const bool is_late = late_queues.contains({message.qp, message.node});
            (receives_first || (!message.is_reliable() && !is_late) ? first
             : is_late && message.is_reliable()                     ? late
                                                                    : text) +=
                statement("recv", message, 1 - message.node, message.receive()) +
                (!message.srq.empty() || !message.is_reliable() ? " expect=any" : expectation(message)) +
                '\n';
        }
        first += message.early;
        text += request_text(message);
    }
    const bool opens = round == 0 && !traffic.opening.empty();
    if (opens || !first.empty()) {
        first += round == 0 ? "wait count_frames\n" : "wait\n";
    }
    return fmt::format("\n{}{}{}{}{}{}wait\n", statements_of(traffic.round_starts), first, text,
                       late.empty() ? "" : fmt::format("pause {}us\n", 5 + dice.below(200)), late,
                       statements_of(traffic.round_ends));
}

/// What each node is sure to do, whatever the MTU. A fault within these counts always triggers.
struct Certain {
    u64 frames = 0;
    u64 dma_reads = 0;
    u64 dma_writes = 0;
};

std::array<Certain, kEnds> certain_counts(std::span<const RandomMessage> messages,
                                          const RandomSettings& settings) {
    constexpr u64 kLargestTransfer = 4096;
    std::array<Certain, kEnds> counts{};
    std::array<std::set<std::pair<u64, u64>>, kEnds> answers;
    for (const RandomMessage& message : messages) {
        if (message.troubled) {
            continue;
        }
        const bool is_read = message.fetches();
        const u32 source = is_read ? peer_of(message.node) : message.node;
        const u64 transfers = divide_up(message.bytes, kLargestTransfer);
        counts[source].frames += settings.joins_messages
                                     ? message.bytes / settings.largest_payload
                                     : std::max<u64>(divide_up(message.bytes, settings.largest_payload), 1);
        counts[source].dma_reads += message.inline_data ? 0 : transfers;
        if (!message.is_reliable()) {
            continue;
        }
        counts[peer_of(source)].dma_writes += transfers;
        counts[message.node].frames += is_read && !settings.joins_messages ? 1 : 0;
        answers[peer_of(message.node)].emplace(message.qp, message.round);
    }
    for (u32 node = 0; node < kEnds; ++node) {
        counts[node].frames = std::max<u64>(counts[node].frames, answers[node].size());
    }
    return counts;
}

/// A fault on a frame can cost a retry, and so can the one delay that may outlast `timeout`.
std::string faults_text(u64 count, const RandomTraffic& traffic, const RandomSettings& settings,
                        std::optional<Duration> timeout, Dice& dice) {
    const std::array<Certain, kEnds> certain = certain_counts(traffic.messages, settings);
    const auto second_round = std::ranges::find_if(traffic.messages, &RandomMessage::round);
    const std::array<Certain, kEnds> before_wait =
        certain_counts({traffic.messages.begin(), second_round}, settings);
    std::set<std::tuple<u64, std::string, u64>> taken;
    u64 frame_faults_left = settings.lossy ? 2 : count;
    std::string text;
    for (; count > 0; --count) {
        const u64 node = dice.below(kEnds);
        const std::string target =
            frame_faults_left > 0 && dice.chance(0.65) ? "frame" : dice.among({"dma_read", "dma_write"});
        const Certain& sure = certain[node];
        const u64 limit = target == "frame"      ? sure.frames
                          : target == "dma_read" ? sure.dma_reads
                                                 : sure.dma_writes;
        const u64 number = 1 + dice.below(std::max<u64>(limit, 1));
        if (number > limit || !taken.emplace(node, target, number).second) {
            continue;
        }
        const std::string which = fmt::format("{} {} node={}", target, number, node);
        if (target != "frame") {
            const Duration most = timeout && dice.chance(0.5) ? 2 * *std::exchange(timeout, {}) : 20us;
            text += fmt::format("delay {} by={}ns\n", which, 1 + dice.below(most / 1ns));
            continue;
        }
        --frame_faults_left;
        // A wait frees a held frame, and the frames that are to pass it may have faults of their own.
        const bool can_be_passed = number + 6 <= before_wait[node].frames;
        switch (dice.below(can_be_passed ? 7 : 3)) {
            case 0: text += fmt::format("drop {}\n", which); break;
            case 1: text += fmt::format("duplicate {}\n", which); break;
            case 2: text += fmt::format("corrupt {} byte={}\n", which, dice.below(58)); break;
            default: text += fmt::format("reorder {} behind={}\n", which, 1 + dice.below(8));
        }
    }
    return text;
}

}  // namespace
}  // namespace script

std::string random_script(const Constraints& constraints, u64 seed) {
    using script::Dice;
    script::RandomSettings settings = script::random_settings(constraints, seed);
    const script::RandomTraffic traffic = script::random_traffic(constraints, settings, seed);
    Dice dice(seed, Dice::Use::Faults);

    // The timeout outlasts all the traffic, at a rate well below the chip's. Only a short one can race with
    // an ACK.
    Bytes load;
    for (const script::RandomMessage& message : traffic.messages) {
        load += Bytes(message.bytes) + 1_KiB;
    }
    const bool short_timeout = settings.full_speed && dice.chance(0.6);
    const Duration timeout = short_timeout ? 100us + load / 5_Gbps : 10ms + load / 100_Mbps;
    if (settings.protocol == Protocol::Roce) {
        settings.values.emplace("roce.ack_timeout", fmt::format("{}us", timeout / 1us));
    }

    const u64 faults = dice.within(constraints.faults);
    // No RST is sent twice, so only a keep-alive tells an end that waits for a Read that its peer is gone.
    if (settings.protocol == Protocol::Iwarp && (settings.lossy || faults > 0) &&
        std::ranges::any_of(traffic.messages, &script::RandomMessage::troubled)) {
        script::keep_connections_alive(constraints, settings.values);
    }

    std::string text = fmt::format("# Random stimulus of seed {}\nversion {}\n", seed, script::kVersion);
    for (const auto& [key, value] : settings.values) {
        text += fmt::format("set {}={}\n", key, value);
    }
    text += '\n' + traffic.declarations;
    text += script::faults_text(faults, traffic, settings,
                                short_timeout ? std::optional(timeout) : std::nullopt, dice);
    text += traffic.opening.empty() ? "" : '\n' + traffic.opening + "wait\n";
    for (auto first = traffic.messages.begin(); first != traffic.messages.end();) {
        const auto end = std::find_if(first, traffic.messages.end(),
                                      [&](const auto& next) { return next.round != first->round; });
        text += script::round_text({first, end}, traffic, !settings.endless_rnr_retries, dice);
        first = end;
    }
    return text + traffic.closing;
}

}  // namespace stormsim
