#pragma once

// Drives a Verilated model that has the ports of rtl/storm_bench.sv.

#include <fmt/core.h>
#include <verilated.h>
#include <verilated_fst_c.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <system_error>

#include "models/base/input_error.h"
#include "models/base/random.h"
#include "rtl_bridge/rtl_console.h"
#include "rtl_bridge/storm_abi.h"
#include "rtl_bridge/storm_rtl.h"

namespace stormsim {

template <class Model>
class VerilatedStorm final : public StormRtl {
  public:
    explicit VerilatedStorm(const RtlSetup& setup)
        : stall_chance_(setup.stall_chance), stalls_(setup.stall_seed, Random::Stream::Test) {
        context_.threads(1);
        context_.fatalOnError(false);
        context_.traceEverOn(setup.waves.has_value());
        model_ = std::make_unique<Model>(&context_, "");
        if (setup.waves) {
            open_waves(*setup.waves);
        }
        load_image(setup.image);
    }

    // A model reaches its context through a per-thread pointer, which another storm may have taken.
    ~VerilatedStorm() override { Verilated::threadContextp(&context_); }

    void run(const RtlInput& input, RtlOutput& output) override {
        Verilated::threadContextp(&context_);
        recording_ = input.record && waves_;
        output.failure.clear();
        output.rows_written = 0;
        output.outbox.used = 0;
        model_->node_i = raw(input.node);
        model_->time_ps_i = input.time.count();

        // Start-up code, and the way back to Start, are no part of an activation.
        cycles_ = 0;
        while (!model_->msg_in_ready_o && healthy()) {
            tick();
        }
        if (healthy()) {
            cycles_ = 0;
            send(input);
        }
        if (healthy()) {
            receive(input, output);
        }
        output.cycles = Cycles(cycles_);
        if (!healthy()) {
            output.failure = describe_failure();
            reset();
        }
    }

    [[nodiscard]] Cycles cycles_recorded() const override { return Cycles(cycles_recorded_); }

  private:
    /// The waves count in steps of 100 ps, so that a time in nanoseconds is the number of a cycle.
    static constexpr u64 kWaveStepsPerCycle = 10;

    void open_waves(const std::filesystem::path& path) {
        if constexpr (requires { model_->trace(waves_.get(), 0); }) {
            // Verilator does not say when it cannot open the file.
            if (!std::ofstream(path)) {
                throw InputError(fmt::format("{}: cannot write it: {}", path.string(),
                                             std::generic_category().message(errno)));
            }
            waves_ = std::make_unique<VerilatedFstC>();
            model_->trace(waves_.get(), 0);
            waves_->open(path.c_str());
        }
    }

    void load_image(const MicrocodeImage& image) {
        reset();
        model_->rst_ni = 0;
        model_->image_valid_i = 1;
        for (size_t index = 0; index < image.words.size(); ++index) {
            model_->image_index_i = static_cast<u16>(index);
            model_->image_data_i = image.words[index];
            tick();
        }
        reset();
    }

    void reset() {
        model_->image_valid_i = model_->msg_in_valid_i = model_->ctx_in_valid_i = 0;
        model_->rst_ni = 0;
        tick();
        tick();
        model_->rst_ni = 1;
        context_.gotError(false);
        context_.gotFinish(false);
        take_rtl_console();
    }

    void tick() {
        ++cycles_;
        if (recording_) [[unlikely]] {
            record_tick();
            return;
        }
        model_->clk_i = 0;
        model_->eval();
        model_->clk_i = 1;
        model_->eval();
    }

    void record_tick() {
        const u64 start = cycles_recorded_++ * kWaveStepsPerCycle;
        for (u8 level = 0; level < 2; ++level) {
            model_->clk_i = level;
            model_->eval();
            waves_->dump(start + level * kWaveStepsPerCycle / 2);
        }
    }

    [[nodiscard]] bool healthy() const {
        return model_->fault_o == 0 && !context_.gotFinish() && cycles_ < kWatchdog.count();
    }

    bool willing() { return stall_chance_ == 0 || stalls_.fraction() >= stall_chance_; }

    /// Puts the first beat of `rest` on an idle channel. Bytes past the end are zero.
    template <class Beat>
    void offer(std::span<const u8>& rest, u8& valid, Beat& data) {
        if (valid == 0 && !rest.empty() && willing()) {
            const size_t bytes = lesser<size_t>(rest.size(), kBeatBytes);
            data = {};
            std::memcpy(data.data(), rest.data(), bytes);
            rest = rest.subspan(bytes);
            valid = 1;
        }
    }

    void send(const RtlInput& input) {
        Model& model = *model_;
        std::span message(reinterpret_cast<const u8*>(&input.message), input.message.header.bytes);
        std::span section = input.section;
        model.storm_i = raw(input.storm);
        model.section_bytes_i = static_cast<u16>(section.size());
        while (healthy() &&
               (!message.empty() || !section.empty() || model.msg_in_valid_i || model.ctx_in_valid_i)) {
            offer(message, model.msg_in_valid_i, model.msg_in_data_i);
            offer(section, model.ctx_in_valid_i, model.ctx_in_data_i);
            const bool message_waits = model.msg_in_valid_i && !model.msg_in_ready_o;
            const bool section_waits = model.ctx_in_valid_i && !model.ctx_in_ready_o;
            tick();
            model.msg_in_valid_i = message_waits;
            model.ctx_in_valid_i = section_waits;
        }
    }

    void receive(const RtlInput& input, RtlOutput& output) {
        Model& model = *model_;
        std::ranges::copy(input.section, output.section);
        message_start_ = 0;
        while (!model.done_o && healthy()) {
            if (model.msg_out_valid_o && (model.msg_out_ready_i = willing())) {
                take_message_beat(output.outbox);
            }
            if (model.ctx_out_valid_o && (model.ctx_out_ready_i = willing())) {
                take_row(input.section.size(), output);
            }
            tick();
        }
        if (healthy() && message_start_ != output.outbox.used) {
            refuse("done in the middle of a message");
        }
    }

    void take_message_beat(Outbox& outbox) {
        if (outbox.used == kOutboxBytes) {
            return refuse("more beats than an outbox holds");
        }
        std::memcpy(outbox.bytes + outbox.used, model_->msg_out_data_o.data(), kBeatBytes);
        outbox.used += kBeatBytes;
        if (model_->msg_out_last_o) {
            const u32 bytes = reinterpret_cast<const MessageHeader*>(outbox.bytes + message_start_)->bytes;
            if (bytes < sizeof(MessageHeader) || bytes > kMostMessageSize ||
                round_up(bytes, kBeatBytes) != outbox.used - message_start_) {
                return refuse("a message whose header disagrees with its beats");
            }
            message_start_ = outbox.used;
        }
    }

    void take_row(size_t section_bytes, RtlOutput& output) {
        const u32 offset = model_->ctx_out_row_o * kBeatBytes;
        if (offset >= section_bytes) {
            return refuse("a row outside the section");
        }
        std::memcpy(output.section + offset, model_->ctx_out_data_o.data(), kBeatBytes);
        ++output.rows_written;
    }

    /// Ends the activation the way an assertion in the RTL does.
    void refuse(const char* what) {
        print_to_rtl_console("channel error: %s\n", what);
        context_.gotFinish(true);
    }

    [[nodiscard]] std::string describe_failure() const {
        if (context_.gotFinish()) {
            const std::string text = take_rtl_console();
            const std::string line = text.substr(0, text.find('\n'));
            const size_t assertion = line.find("Assertion failed");
            return assertion == std::string::npos ? "stopped: " + line : line.substr(assertion);
        }
        const u32 pc = model_->fault_pc_o;
        const u32 address = model_->fault_addr_o;
        switch (storm_abi::Fault{model_->fault_o}) {
            using enum storm_abi::Fault;
            case None: return fmt::format("watchdog: not done after {} cycles, near pc {:#x}", cycles_, pc);
            case IllegalInstruction: return fmt::format("trap: illegal instruction at pc {:#x}", pc);
            case Fetch: return fmt::format("trap: no instruction at pc {:#x}", pc);
            case Misaligned: return fmt::format("trap: misaligned access to {:#x} at pc {:#x}", address, pc);
            case Access: return fmt::format("trap: forbidden access to {:#x} at pc {:#x}", address, pc);
            case Outbox: return "malformed outbox";
        }
        return fmt::format("fault {}", model_->fault_o);
    }

    VerilatedContext context_;
    std::unique_ptr<Model> model_;
    std::unique_ptr<VerilatedFstC> waves_;
    double stall_chance_;
    Random stalls_;
    bool recording_ = false;
    u64 cycles_ = 0;
    u64 cycles_recorded_ = 0;
    u32 message_start_ = 0;
};

}  // namespace stormsim
