#include "testbenches/workload/deliveries.h"

#include <fmt/core.h>

#include <algorithm>

namespace stormsim {

Deliveries::Deliveries(Environment& environment, const WorkloadPlan& plan, Meter& meter, Ledger& ledger)
    : environment_(environment),
      plan_(plan),
      meter_(meter),
      ledger_(ledger),
      sent_(plan.flows.size() * plan.config.qps),
      finished_(plan.flows.size()),
      planned_(plan.volume().messages) {}

void Deliveries::posted(u32 poster, u32 qp, Buffers& place, const MessagePlan::Message& message) {
    sent_on(poster, qp).push_back({&place, message});
}

void Deliveries::stirred() {
    last_stir_ = environment_.now();
    environment_.made_progress();
}

void Deliveries::written(u32 poster, u32 qp, Buffers& place, u64 end) {
    stirred();
    std::vector<Sent>& sent = sent_on(poster, qp);
    const auto found = std::ranges::find_if(sent, [&](const Sent& each) {
        const MessagePlan::Message& message = each.message;
        return each.place == &place && !each.placed && message.destination + message.bytes == end &&
               place.has_copy_at(place.destination.address + message.destination, message);
    });
    if (found == sent.end()) {
        return;
    }
    place.destination.memory.clear(place.destination.address + found->message.destination,
                                   found->message.bytes);
    found->placed = true;
    if (!place.operation.takes_receive()) {
        deliver(poster, qp, found);
    }
}

void Deliveries::received(u32 poster, u32 qp, const Completion& completion, VirtualAddress payload,
                          u32 bytes) {
    stirred();
    std::vector<Sent>& sent = sent_on(poster, qp);
    const auto found = std::ranges::find_if(sent, [&](const Sent& each) {
        const WorkloadOp operation = each.place->operation;
        const bool is_write = operation == WorkloadOp::WriteImm;
        return operation.takes_receive() && each.message.bytes == bytes &&
               is_write == (completion.kind == CompletionKind::ReceiveOfWrite) &&
               completion.immediate ==
                   (operation.has_immediate() ? std::optional(each.message.immediate()) : std::nullopt) &&
               (is_write ? each.placed : each.place->has_copy_at(payload, each.message));
    });
    if (found != sent.end()) {
        deliver(poster, qp, found);
        return;
    }
    ledger_.add_data_errors(1, fmt::format("QP {} received {} bytes that are no message of node {}'s",
                                           raw(completion.qp), bytes, plan_.flows[poster].node));
}

void Deliveries::deliver(u32 poster, u32 qp, std::vector<Sent>::iterator which) {
    const u32 bytes = which->message.bytes;
    // Those before it are lost, but for any whose receive software may not have polled yet.
    const bool by_receive = which->place->operation.takes_receive();
    std::vector<Sent>& sent = sent_on(poster, qp);
    sent.erase(
        std::remove_if(sent.begin(), which + 1,
                       [&](const Sent& each) { return each.place->operation.takes_receive() == by_receive; }),
        which + 1);

    ++arrived_;
    meter_.message_arrived(poster, static_cast<u32>(qp % plan_.flows[poster].peers.size()), bytes);
    if (finished_[poster]) {
        meter_.close_if_warm();
    }
    if (all_finished_) {
        meter_.may_close();
    }
}

bool Deliveries::poster_finished(u32 poster) {
    finished_[poster] = true;
    stirred();
    all_finished_ = std::ranges::count(finished_, false) == 0;
    if (all_finished_) {
        // Nothing more may arrive, and the wait to find that out is no part of the window.
        meter_.may_close();
    }
    return all_finished_;
}

std::optional<Duration> Deliveries::patience() {
    const Duration quiet = environment_.now() - last_stir_;
    if (lost() == 0 || quiet >= environment_.longest_transit()) {
        over_ = true;
        meter_.close();
        return std::nullopt;
    }
    const Duration wait = std::max<Duration>(quiet, 1us);
    environment_.may_idle_until(environment_.now() + wait);
    return wait;
}

void Deliveries::conclude(std::vector<std::string>& warnings) {
    const u64 dropped = environment_.frames_dropped();
    const std::string losses =
        fmt::format("{} of {} messages were lost, and {} frames were dropped", lost(), planned_, dropped);
    if (lost() > dropped && !uses_receives(plan_.config)) {
        ledger_.add_data_errors(lost() - dropped, losses + ", so some Writes arrived damaged or not at all");
    } else if (arrived_ == 0) {
        ledger_.add_data_errors(0, losses + ", so nothing was checked");
    } else if (lost() > dropped) {
        warnings.push_back(losses + "; the others found no receive, so raise workload.receive_depth");
    } else if (lost() > 0) {
        warnings.push_back(losses +
                           (environment_.is_timed() ? "; the rates are of the messages that arrived" : ""));
    }
}

}  // namespace stormsim
