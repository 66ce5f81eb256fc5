// The part of the HMC's shell that talks to RTL.

#include "tlm/hmc/hmc.h"
#include "tlm/hmc/hmc_mirror.h"

namespace stormsim {

void Hmc::use_rtl(const BoundaryFactory& make) {
    rtl_ = make("hmc", "");
    in_the_loop_ = rtl_ != nullptr && rtl_->in_the_loop();
}

void Hmc::issue_to_rtl(const HmcCommand& command, std::span<u8> data, Job* job) {
    send_command(*rtl_, command, data);
    if (job != nullptr) {
        job->awaited = command.op == HmcOp::Locate ? HmcChannel::Location : HmcChannel::Answer;
        ++awaited_replies_;
    }
    clock_.wake();
}

bool Hmc::tick() {
    const bool ticked = rtl_->tick([this](ChannelNumber channel, const Transaction& reply) {
        if (channel == raw(HmcChannel::Location)) {
            take_location(reply.as<HmcLocation>());
        } else {
            take_answer(reply.as<HmcAnswer>(), reply.data);
        }
    });
    if (!ticked && awaited_replies_ > 0) {
        rtl_->fail("replies", std::to_string(awaited_replies_) + " more", "none, and idle");
    }
    return ticked;
}

Hmc::Job* Hmc::claim(HmcChannel channel, u32 tag) {
    if (tag >= tagged_.size() || tagged_[tag]->awaited != channel) {
        rtl_->fail(hmc_interface().channels[raw(channel)].name + ".tag", "that of a command which waits",
                   std::to_string(tag));
        return nullptr;
    }
    tagged_[tag]->awaited.reset();
    --awaited_replies_;
    return tagged_[tag];
}

void Hmc::take_location(const HmcLocation& location) {
    if (Job* job = claim(HmcChannel::Location, location.tag)) {
        admit(*job, location);
    }
}

void Hmc::take_answer(const HmcAnswer& answer, std::span<const u8> data) {
    Job* job = claim(HmcChannel::Answer, answer.tag);
    if (job == nullptr) {
        return;
    }
    using enum HmcOutcome;
    const HmcOutcome outcome = answer.outcome;
    const bool possible = job->fetching_descriptor
                              ? outcome == Fault || outcome == Paged
                              : outcome <= MissingDescriptor && (outcome != Hit || job->is_cached_read());
    const std::size_t bytes = outcome == Hit ? job->request->data.size() : 0;
    if (!possible) {
        rtl_->fail("answer.outcome", "one that its command can have", std::to_string(raw(outcome)));
    } else if (data.size() != bytes) {
        rtl_->fail("answer.data", std::to_string(bytes) + " bytes", std::to_string(data.size()) + " bytes");
    } else {
        std::ranges::copy(data, job->request->data.begin());
        proceed(*job, answer);
    }
}

}  // namespace stormsim
