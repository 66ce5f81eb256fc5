#pragma once

#include <array>
#include <vector>

#include "testbenches/host/verbs.h"
#include "testbenches/workload/workload_config.h"

namespace stormsim {

/// One node's CQs, served by polling or by interrupts.
class CompletionSource {
  public:
    CompletionSource(Verbs& verbs, Notification notification) : verbs_(verbs), notification_(notification) {}

    void add_cq(u32 entries) {
        cqs_.push_back(verbs_.create_cq(entries));
        if (notification_ == Notification::Interrupts) {
            verbs_.req_notify_cq(cqs_.back(), false);
        }
    }

    [[nodiscard]] CqNumber cq_for(u32 qp) const { return cqs_[qp % cqs_.size()]; }

    /// Waits for a CQ to need attention, and gives `handle` all its completions. False on a timeout.
    template <class Handler>
    bool serve(Duration timeout, Handler handle) {
        const bool interrupts = notification_ == Notification::Interrupts;
        const std::optional<CqNumber> cq =
            interrupts ? verbs_.wait_for_cq_event(timeout) : verbs_.wait_for_cqe(timeout);
        if (!cq) {
            return false;
        }
        drain(*cq, handle);
        if (interrupts) {
            verbs_.req_notify_cq(*cq, false);
            drain(*cq, handle);
        }
        return true;
    }

  private:
    template <class Handler>
    void drain(CqNumber cq, Handler& handle) {
        u32 count = 0;
        do {
            count = verbs_.poll_cq(cq, batch_);
            for (const Completion& completion : std::span(batch_).first(count)) {
                handle(completion);
            }
        } while (count == batch_.size());
    }

    Verbs& verbs_;
    Notification notification_;
    std::vector<CqNumber> cqs_;
    std::array<Completion, 16> batch_{};  ///< As many as perftest polls for
};

}  // namespace stormsim
