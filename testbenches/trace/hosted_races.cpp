#include "testbenches/trace/hosted_races.h"

#include <algorithm>

#include "models/hsi/i40iw/bar.h"
#include "models/hsi/i40iw/context_format.h"
#include "models/hsi/qed/ramrods.h"
#include "testbenches/trace/fields.h"

namespace stormsim {
namespace {

bool is_raw_write(const Record& record) {
    return record.channel == Channel::DmaWrite && record.purpose == Purpose::Raw;
}

}  // namespace

void HostedRaces::add(const Record& record) {
    personality_ = record.personality;
    if (!is_hosted(personality_)) {
        return;
    }
    count_commands(record);
    if (record.channel == Channel::FrameIn && !record.qp && commands_posted_ != commands_ended_) {
        early_frames_.push_back(record.data);
    } else if (is_of_early_frame(record)) {
        early_lines_.push_back(record.line);
    }
    if (early_frames_.size() > kMostEarlyFrames) {
        early_frames_.pop_front();
    }
    if (early_lines_.size() > kMostEarlyFrames) {
        early_lines_.pop_front();
    }
    repairs_ = repairs_ || (record.channel == Channel::DmaWrite && record.purpose == Purpose::Repair);
    has_virtual_functions_ = has_virtual_functions_ ||
                             (record.channel == Channel::Mmio && record.address >= i40iw::bar::kWindowBytes);
}

void HostedRaces::count_commands(const Record& record) {
    if (const std::optional<Doorbell> doorbell = doorbell_of(record)) {
        Message message{};
        doorbell->write_to(message);
        if (is<ControlHead>(message)) {
            commands_posted_ = message.body<ControlHead>().head;
        } else if (is<ControlDoorbell>(message)) {
            commands_posted_ = message.body<ControlDoorbell>().producer;
        }
    } else if (record.channel == Channel::Register && record.address == i40iw::bar::kPhysical.control_tail) {
        commands_ended_ = i40iw::bar::ControlIndex::index.get(record.data.data());
    } else if (personality_ == Personality::Nes && record.channel == Channel::DmaWrite &&
               record.purpose == Purpose::Event && record.data.size() == qed::Event::kBytes) {
        commands_ended_ += qed::Event::asynchronous.get(record.data.data()) == 0 ? 1 : 0;
    }
}

bool HostedRaces::is_of_early_frame(const Record& write) const {
    return is_raw_write(write) && std::ranges::any_of(early_frames_, [&](const std::vector<u8>& frame) {
               return write.data.size() <= frame.size() &&
                      std::ranges::equal(write.data, std::span(frame).first(write.data.size()));
           });
}

void HostedRaces::observe(const Message& input) {
    repairs_ = repairs_ || is<ExceptionFrame>(input);
    suspends_ = suspends_ || is<SuspendStream>(input);
    resizes_ = resizes_ || (is<ModifyShadowedCq>(input) && input.body<ModifyShadowedCq>().settings.resizes);
}

const char* HostedRaces::race_for(const Finding& finding, const Record* actual) const {
    if (!is_hosted(personality_)) {
        return "";
    }
    const bool sees_commands_end =
        held_[raw(Channel::DmaWrite)] && (personality_ == Personality::Nes || held_[raw(Channel::Register)]);
    if (!sees_commands_end || (personality_ == Personality::I40iw && !held_[raw(Channel::HostWrite)])) {
        return "what a channel that is left out would show";
    }
    if (has_virtual_functions_) {
        return "another function";
    }
    if ((actual != nullptr && is_of_early_frame(*actual)) ||
        (finding.has_record && !finding.is_of_bytes() &&
         std::ranges::count(early_lines_, finding.line) != 0)) {
        return "a command";
    }
    // What is placed comes from the recorded segments alone, whoever put them in order.
    if (finding.qp && finding.purpose == Purpose::Payload && finding.channel == Channel::DmaWrite &&
        finding.is_of_bytes()) {
        return "";
    }
    const bool is_of_upload = personality_ == Personality::I40iw && actual != nullptr &&
                              is_raw_write(*actual) && actual->data.size() == i40iw::cqp::kQpContextBytes &&
                              finding.is_of_bytes();
    if (suspends_ || is_of_upload) {
        return "a suspension";
    }
    if (resizes_ && finding.cq) {
        return "a CQ's resizing";
    }
    const bool is_of_sent_bytes = finding.channel == Channel::FrameOut && finding.is_of_bytes();
    return repairs_ && !is_of_sent_bytes ? "the host's repair of FPDUs" : "";
}

}  // namespace stormsim
