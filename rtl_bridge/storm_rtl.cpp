#include "rtl_bridge/storm_rtl.h"

#include <fmt/core.h>

#include <algorithm>

#include "rtl_bridge/interfaces.h"
#include "rtl_bridge/storm_abi.h"

namespace stormsim {
namespace {

std::string describe_fault(const StormFault& fault) {
    const u32 pc = fault.pc;
    switch (storm_abi::Fault{fault.cause}) {
        using enum storm_abi::Fault;
        case None: break;
        case IllegalInstruction: return fmt::format("trap: illegal instruction at pc {:#x}", pc);
        case Fetch: return fmt::format("trap: no instruction at pc {:#x}", pc);
        case Misaligned:
            return fmt::format("trap: misaligned access to {:#x} at pc {:#x}", fault.address, pc);
        case Access: return fmt::format("trap: forbidden access to {:#x} at pc {:#x}", fault.address, pc);
        case Outbox: return "malformed outbox";
    }
    return fmt::format("trap: cause {} at pc {:#x}", fault.cause, pc);
}

}  // namespace

StormRtl::StormRtl(RtlInstance& rtl, MicrocodeImage image)
    : rtl_(rtl), resets_(rtl.options().pressure.resets, rtl.options().seed) {
    load(std::move(image));
}

void StormRtl::load(MicrocodeImage image) {
    image_ = std::move(image);
    const std::size_t words = rtl_.design().manifest->handler.empty() ? image_.words.size() : 0;
    u32 index = 0;
    rtl_.reset([&] {
        if (index == words) {
            return false;
        }
        rtl_.send(raw(StormChannel::Image), Transaction::of(ImageWord{index, image_.words[index]}));
        ++index;
        return true;
    });
}

void StormRtl::run(const RtlInput& input, RtlOutput& output) {
    output_ = &output;
    rtl_.label_waves(input.node, input.time);
    output.start = rtl_.place().cycle;
    output.was_reset = resets_.is_due();
    if (output.was_reset) {
        attempt(input, output, resets_.delay(last_length_));
        if (!rtl_.failed()) {
            rtl_.reset();  // It must keep the image
        }
    }
    attempt(input, output, ~u64{0});
    check_ending();
    output.end = rtl_.place().cycle;
    last_length_ = output.cycles.count() + 1;
    output.failure.clear();
    output.hung = false;
    if (const std::optional<Difference> failure = rtl_.take_failure()) {
        output.failure = failure->rtl;
        output.hung = failure->is_hang;
        if (output.hung && rtl_.design().manifest->handler.empty()) {
            if (const u32 pc = rtl_.monitor(raw(StormChannel::Fault)).peek().as<StormFault>().pc; pc != 0) {
                output.failure += fmt::format(", near pc {:#x}", pc);
            }
        }
        rtl_.reset();
    }
}

void StormRtl::attempt(const RtlInput& input, RtlOutput& output, u64 most_cycles) {
    section_bytes_ = input.section.size();
    std::ranges::copy(input.section.first(lesser<std::size_t>(section_bytes_, kMostSectionBytes)),
                      output.section);
    output.outbox.used = output.rows_written = 0;
    output.declined = done_ = false;

    const ActivationStart start{static_cast<u16>(section_bytes_), input.storm};
    const std::span message(reinterpret_cast<const u8*>(&input.message), input.message.header.bytes);
    const bool is_storm = rtl_.design().manifest->handler.empty();
    rtl_.send(raw(StormChannel::MessageIn),
              is_storm ? Transaction::of(start, message) : Transaction{{}, message});
    if (!input.section.empty()) {
        rtl_.send(raw(StormChannel::ContextIn),
                  {{}, input.section.first(lesser<std::size_t>(section_bytes_, kMostSectionBytes))});
    }

    // Start-up code, and the way back to Start, are no part of an activation. Nor is the cycle of done.
    const u64 beats = rtl_.beats_taken();
    while (rtl_.beats_taken() == beats && !done_ && rtl_.force_tick(take_)) {
    }
    u64 cycles = 0;
    for (; !done_ && cycles < most_cycles && !rtl_.failed(); ++cycles) {
        cycles += rtl_.coast(most_cycles - cycles - 1);
        rtl_.force_tick(take_);
    }
    output.cycles = Cycles(cycles);
}

void StormRtl::take(ChannelNumber channel, const Transaction& transaction) {
    switch (static_cast<StormChannel>(channel)) {
        case StormChannel::MessageOut: return take_message(transaction.data);
        case StormChannel::Fault: return rtl_.fail(describe_fault(transaction.as<StormFault>()));
        case StormChannel::Done:
            done_ = true;
            output_->declined = !transaction.fields.empty() && transaction.as<HandlerDone>().declined != 0;
            return;
        default: break;
    }
    const u32 offset = transaction.as<SectionRow>().row * kBeatBytes;
    if (offset >= section_bytes_) {
        return rtl_.fail("channel error: a row outside the section");
    }
    std::ranges::copy(transaction.data, output_->section + offset);
    ++output_->rows_written;
}

void StormRtl::take_message(std::span<const u8> beats) {
    const u32 bytes = Transaction{beats}.as<MessageHeader>().bytes;
    Outbox& outbox = output_->outbox;
    if (bytes < sizeof(MessageHeader) || bytes > kMostMessageSize ||
        round_up(bytes, rtl_.monitor(raw(StormChannel::MessageOut)).beat_bytes()) != beats.size()) {
        return rtl_.fail("channel error: a message whose header disagrees with its beats");
    }
    const u32 padded = round_up(bytes, kBeatBytes);
    if (outbox.used + padded > kOutboxBytes) {
        return rtl_.fail("channel error: more messages than an outbox holds");
    }
    u8* const start = outbox.bytes + outbox.used;
    std::fill(std::copy_n(beats.begin(), bytes, start), start + padded, 0);
    outbox.used += padded;
}

void StormRtl::check_ending() {
    using enum StormChannel;
    if (rtl_.waiting(raw(MessageIn)) + rtl_.waiting(raw(ContextIn)) != 0) {
        rtl_.fail("channel error: done before it took its message and section");
    }
    for (const StormChannel channel : {MessageOut, ContextOut}) {
        if (rtl_.monitor(raw(channel)).is_within_transaction()) {
            rtl_.fail("channel error: done in the middle of an output");
        }
    }
    if (output_->declined && output_->outbox.used + output_->rows_written != 0) {
        rtl_.fail("channel error: outputs from an activation that it declined");
    }
}

}  // namespace stormsim
