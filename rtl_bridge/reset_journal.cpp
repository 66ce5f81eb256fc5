#include "rtl_bridge/reset_journal.h"

#include <fmt/core.h>

namespace stormsim {

void ResetJournal::note_input(ChannelNumber channel, const Transaction* transaction) {
    constexpr u64 kLongestDelay = 8;
    if (!is_needed()) {
        return;
    }
    inputs_.push_back(
        {rtl_.cycles_since_reset(), channel,
         transaction != nullptr ? std::optional(StoredTransaction(*transaction)) : std::nullopt});
    if (!reset_at_ && plan_.is_due()) {
        reset_at_ = rtl_.cycles_since_reset() + plan_.delay(kLongestDelay);
    }
}

void ResetJournal::note_output(ChannelNumber channel, const Transaction& transaction) {
    if (is_needed()) {
        outputs_.push_back({rtl_.cycles_since_reset(), channel, StoredTransaction(transaction)});
    }
}

std::string ResetJournal::describe(const Entry& entry) const {
    return fmt::format(
        "{} in cycle {}",
        to_string(rtl_.design().manifest->interface->channels[entry.channel], entry.transaction->view()),
        entry.cycle);
}

std::optional<Difference> ResetJournal::reset_and_restore() {
    const u64 end = rtl_.cycles_since_reset();
    rtl_.reset();
    std::optional<Difference> difference;
    auto first_time = outputs_.begin();
    const RtlInstance::Receiver compare = [&](ChannelNumber channel, const Transaction& transaction) {
        const Entry again{rtl_.cycles_since_reset(), channel, StoredTransaction(transaction)};
        if (difference) {
            return;
        }
        if (first_time == outputs_.end()) {
            difference = {"after_reset", "nothing", describe(again)};
        } else if (const Entry& first = *first_time++;
                   first.cycle != again.cycle || first.channel != channel ||
                   first.transaction->fields != again.transaction->fields ||
                   first.transaction->data != again.transaction->data) {
            difference = {"after_reset", describe(first), describe(again)};
        }
    };
    auto input = inputs_.begin();
    do {
        for (; input != inputs_.end() && input->cycle == rtl_.cycles_since_reset(); ++input) {
            input->transaction ? rtl_.send(input->channel, input->transaction->view())
                               : rtl_.grant(input->channel);
        }
    } while (rtl_.cycles_since_reset() < end && rtl_.force_tick(compare) && !difference);
    if (!difference && !rtl_.failed() && first_time != outputs_.end()) {
        difference = {"after_reset", describe(*first_time), "nothing"};
    }
    reset_at_.reset();
    if (!is_needed()) {
        inputs_ = outputs_ = {};
    }
    return difference;
}

}  // namespace stormsim
