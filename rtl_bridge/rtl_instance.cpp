#include "rtl_bridge/rtl_instance.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "models/base/input_error.h"
#include "models/base/random.h"
#include "models/io/output_file.h"
#include "models/io/scratch_folder.h"

namespace stormsim {
namespace {

constexpr u32 kResetCycles = 4;
/// The waves count in steps of 100 ps, so that a time in nanoseconds is the number of a cycle.
constexpr u64 kWaveStepsPerCycle = 10;

/// Verilator prints `[time] %Error: file:line: cause`, and the plug-in adds such a line for the stop itself.
std::string cause_of_stop(const std::string& line) {
    const std::size_t place = line.find(": ") + 2;
    const std::size_t cause = line.find(": ", place);
    if (cause == std::string::npos) {
        return line;
    }
    const std::string text = line.substr(cause + 2);
    return fmt::format("{}{} ({})", text.starts_with("Assertion failed") ? "" : "stopped: ", text,
                       line.substr(place, cause - place));
}

/// Verilator ignores a write that fails, which then leaves no other trace than errno.
template <class Action>
std::error_code lack_of_room_in(const Action& action) {
    errno = 0;
    action();
    const std::error_code error(errno, std::generic_category());
    return is_out_of_room(error) ? error : std::error_code();
}

}  // namespace

RtlInstance::RtlInstance(const Design& design, InstanceOptions options)
    : design_(design),
      options_(std::move(options)),
      model_(design.make_model(
          raw(options_.pressure.initial_state),
          1 + static_cast<int>(Random(options_.seed, Random::Stream::RtlState).below(1U << 30U)))),
      wiring_(wire_up(*design.manifest, design.settings, model_->ports())) {
    const std::vector<ChannelSpec>& channels = design.manifest->interface->channels;
    drivers_.reserve(channels.size());
    monitors_.reserve(channels.size());
    for (ChannelNumber number = 0; number < channels.size(); ++number) {
        const ChannelSpec& spec = channels[number];
        const ChannelWires& wires = wiring_.channels[number];
        driver_of_.push_back(spec.flow == Flow::In ? &drivers_.emplace_back(number, spec, wires) : nullptr);
        monitor_of_.push_back(spec.flow == Flow::In ? nullptr : &monitors_.emplace_back(number, spec, wires));
        if (spec.flow != Flow::In) {
            output_valids_.push_back(wires.valid.bytes);
        }
    }
    output_valids_.push_back(nullptr);
    if (const std::optional<WaveFile>& waves = options_.waves) {
        // Verilator does not say when it cannot open the file.
        if (!std::ofstream(waves->path)) {
            refuse_output(waves->path, "it", {errno, std::generic_category()});
        }
        if (const std::error_code error = lack_of_room_in([&] {
                model_->open_waves(waves->path.c_str());
                std::fflush(nullptr);
            })) {
            // To close the waves, Verilator would map a file that it could not write, and die of SIGBUS.
            [[maybe_unused]] static const PluginModel* volatile abandoned = nullptr;
            abandoned = model_.release();
            refuse_output(waves->path, "it", error);
        }
    }
    // An asynchronous reset behind a gated clock acts only if Verilator sees its edge.
    model_->check_assertions(false);
    wiring_.reset.set(design.manifest->reset_is_high ? 0 : 1);
    if (design.start(*model_, wiring_.clock.bytes)) {
        read_console();
    }
}

void RtlInstance::reset(const std::function<bool()>& preload) {
    std::ranges::for_each(drivers_, &ChannelDriver::clear);
    std::ranges::for_each(monitors_, &ChannelMonitor::clear);
    const bool active = design_.manifest->reset_is_high;
    model_->check_assertions(false);
    wiring_.reset.set(active ? 1 : 0);
    for (u32 count = 0; count < kResetCycles; ++count, ++cycles_) {
        if (design_.has_coverage && cycles_ == kResetCycles / 2 &&
            options_.pressure.initial_state != InitialState::Zero) {
            coverage_before_reset_ = coverage();
        }
        for (u8 level = 0; level < 2; ++level) {
            evaluate(level);
            record(level);
        }
    }
    while (preload && !failure_ && preload()) {
        for (ChannelDriver& driver : drivers_) {
            for (u64 waited = 0; driver.waiting() != 0 && !failure_; ++waited) {
                driver.offer();
                evaluate(0);
                const bool moves = driver.moves();
                evaluate(1);
                if (moves) {
                    driver.advance();
                } else if (waited == options_.pressure.watchdog.count()) {
                    time_out();
                }
            }
        }
    }
    wiring_.reset.set(active ? 0 : 1);
    model_->check_assertions(true);

    // Clearing a memory takes as many cycles as it has entries.
    deadline_ = options_.pressure.watchdog.count();
    for (const auto& [name, value] : design_.settings.parameters) {
        deadline_ += 2 * value;
    }
    since_reset_ = last_change_ = 0;
    inputs_waiting_ = 0;
    readiness_changed_ = true;
}

void RtlInstance::send(ChannelNumber input, const Transaction& transaction) {
    if (std::optional<std::string> misfit = driver_of_.at(input)->queue(transaction)) {
        fail(std::move(*misfit));
        return;
    }
    ++inputs_waiting_;
    last_change_ = since_reset_;
}

void RtlInstance::grant(ChannelNumber output) {
    monitor(output).grant();
    readiness_changed_ = true;
    last_change_ = since_reset_;
}

u32 RtlInstance::waiting(ChannelNumber channel) const {
    return driver_of_.at(channel) != nullptr ? driver_of_[channel]->waiting()
                                             : monitor_of_[channel]->grants();
}

void RtlInstance::label_waves(NodeId node, Duration time) {
    node_ = node;
    wiring_.node.set(raw(node));
    wiring_.time.set(time.count());
}

void RtlInstance::fail(std::string cause) {
    if (!failure_) {
        failure_ = {"outcome", "done", std::move(cause)};
    }
}

bool RtlInstance::stalls(const ChannelEnd& channel) const {
    const double chance = options_.pressure.stall;
    return chance != 0 &&
           Random(options_.seed, Random::Stream::RtlStall, since_reset_ * 64 + channel.number()).fraction() <
               chance;
}

/// Returns true if a stall holds back an input.
bool RtlInstance::drive() {
    const bool stalling = options_.pressure.stall != 0;
    bool withheld = false;
    if (inputs_waiting_ != 0 || stalling) {
        for (ChannelDriver& driver : drivers_) {
            if (driver.valid()) {
                continue;
            }
            if (driver.waiting() != 0 && !stalls(driver)) {
                driver.offer();
            } else if (stalling) {
                driver.scramble(options_.seed + since_reset_);
                withheld = withheld || driver.waiting() != 0;
            }
        }
    }
    if (std::exchange(readiness_changed_, false) || stalling) {
        for (const ChannelMonitor& monitor : monitors_) {
            monitor.set_ready(monitor.may_take() && !stalls(monitor));
        }
    }
    return withheld;
}

bool RtlInstance::is_quiet() const {
    const bool idle = wiring_.idle ? *wiring_.idle.bytes != 0
                                   : since_reset_ - last_change_ >= design_.manifest->settle_cycles;
    return idle && std::ranges::none_of(drivers_, &ChannelEnd::moves) &&
           std::ranges::none_of(monitors_, [](const ChannelMonitor& each) {
               return each.needs_sampling() && (each.may_take() || !each.valid());
           });
}

bool RtlInstance::cycle(const Receiver& receive, bool even_if_quiet) {
    const bool withheld = drive();
    evaluate(0);
    if (!even_if_quiet && !withheld && is_quiet()) {
        return false;
    }
    record(0);

    u64 moved = 0;  // A bit for each channel
    for (const ChannelDriver& driver : drivers_) {
        moved |= u64{driver.moves()} << driver.number();
    }
    for (ChannelMonitor& monitor : monitors_) {
        if (monitor.needs_sampling()) {
            moved |= u64{monitor.moves()} << monitor.number();
            if (const char* violation = monitor.sample()) {
                fail(fmt::format("handshake: on {}, {}", monitor.spec().name, violation));
            }
        }
    }
    evaluate(1);
    record(1);
    ++cycles_;
    ++since_reset_;

    const auto feed_watchdog = [&] { deadline_ = since_reset_ + options_.pressure.watchdog.count(); };
    last_change_ = moved != 0 ? since_reset_ : last_change_;
    for (; moved != 0 && !failure_; moved &= moved - 1) {
        const auto channel = static_cast<ChannelNumber>(std::countr_zero(moved));
        if (ChannelDriver* driver = driver_of_[channel]) {
            inputs_waiting_ -= driver->advance() ? 1 : 0;
            ++beats_taken_;
            feed_watchdog();
        } else if (const std::optional<Transaction> output = monitor_of_[channel]->take_completed()) {
            if (monitor_of_[channel]->spec().flow == Flow::OutOnGrant) {
                readiness_changed_ = true;
                feed_watchdog();
            }
            receive(channel, *output);
        }
    }
    if (since_reset_ >= deadline_) [[unlikely]] {
        time_out();
    }
    return true;
}

u64 RtlInstance::coast(u64 most) {
    if (failure_ || inputs_waiting_ != 0 || options_.pressure.stall != 0 || readiness_changed_ ||
        std::ranges::any_of(monitors_, &ChannelMonitor::needs_sampling)) {
        return 0;
    }
    if (const std::optional<WaveFile>& waves = options_.waves; waves && cycles_ < waves->to.count()) {
        most = lesser(most, waves->from.count() - lesser(cycles_, waves->from.count()));
    }
    // The cycle in which the watchdog barks is left for `cycle`, and so is whatever the RTL has printed.
    most = std::min<u64>({most, deadline_ - lesser(since_reset_ + 1, deadline_), ~u32{0}});
    const u64 passed = model_->coast(wiring_.clock.bytes, output_valids_.data(), static_cast<u32>(most));
    cycles_ += passed;
    since_reset_ += passed;
    return passed;
}

void RtlInstance::finish() {
    model_->finish();
    read_console();
}

void RtlInstance::time_out() {
    std::string waits;
    for (const ChannelDriver& driver : drivers_) {
        waits += driver.waiting() != 0 ? fmt::format("; {} waits for ready", driver.spec().name) : "";
    }
    if (!failure_) {
        failure_ = {"outcome", "done",
                    fmt::format("watchdog: busy for {} cycles without taking an input{}",
                                options_.pressure.watchdog.count(), waits),
                    true};
    }
}

void RtlInstance::evaluate(u8 clock) {
    if (model_->eval(wiring_.clock.bytes, clock)) [[unlikely]] {
        read_console();
    }
}

void RtlInstance::read_console() {
    const bool stopped = model_->take_stop();
    std::istringstream lines(model_->take_console());
    for (std::string line; std::getline(lines, line);) {
        if (stopped &&
            (line.find("%Error: ") != std::string::npos || line.find("%Fatal: ") != std::string::npos)) {
            fail(cause_of_stop(line));
        } else if (!line.empty()) {
            fmt::print(stderr, "{}: {}\n", options_.name, line);
        }
    }
    if (stopped) {
        fail("stopped");
    }
}

bool RtlInstance::records(Cycles cycle) const {
    return options_.waves && cycle >= options_.waves->from && cycle < options_.waves->to;
}

void RtlInstance::record(u64 step) {
    if (records(Cycles(cycles_))) [[unlikely]] {
        const u64 time = cycles_ * kWaveStepsPerCycle + step * kWaveStepsPerCycle / 2;
        if (const std::error_code error = lack_of_room_in([&] { model_->dump_waves(time); })) {
            wave_error_ = error;
        }
    }
}

void RtlInstance::close() {
    const std::error_code error = lack_of_room_in([&] { model_.reset(); });
    if (options_.waves && (error || wave_error_)) {
        refuse_output(options_.waves->path, "it", error ? error : wave_error_);
    }
}

void RtlInstance::extend_waves() {
    if (options_.waves) {
        options_.waves->to = Cycles(~u64{0});
        waves_extended_ = true;
    }
}

std::string RtlInstance::coverage() {
    const ScratchFolder scratch;
    const std::filesystem::path file = scratch.write("coverage.dat", "");
    if (const std::error_code error = lack_of_room_in([&] { model_->write_coverage(file.c_str()); })) {
        refuse_output(file, "it", error);
    }
    return scratch.read("coverage.dat");
}

}  // namespace stormsim
