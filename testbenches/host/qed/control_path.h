#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "models/hsi/qed/ramrods.h"
#include "testbenches/host/platform.h"
#include "testbenches/host/sparse_memory.h"

namespace stormsim::qed {

/// Ramrods going to the chip, and the events and CQ notifications that its interrupts announce.
class ControlPath {
  public:
    struct Async {
        AsyncCode code;
        u64 handle;
    };

    ControlPath(Platform& platform, SparseMemory& memory);

    /// Gives the chip its rings and initialises the function.
    void start();

    /// Posts a ramrod and waits for its event. Throws VerbsError unless it succeeds.
    void execute(Command command, u32 object, std::span<const u8> data = {});
    template <reflect::Record Settings>
    void execute(Command command, u32 object, const Settings& settings) {
        static_assert(sizeof settings <= kDataBytes);
        execute(command, object, {reinterpret_cast<const u8*>(&settings), sizeof settings});
    }

    /// What interrupts have brought, oldest first, for the driver to take.
    std::deque<Async>& async_events() { return async_events_; }
    std::deque<u64>& notified_cqs() { return notified_cqs_; }

    [[nodiscard]] std::vector<std::string> waiting() const;

  private:
    static constexpr u32 kDataBytes = 128;
    /// Room for an event from every QP and CQ at once, and for every CQ's notification twice.
    static constexpr u32 kRingEntries = 2 * kMostCqs;

    struct Slot {
        bool busy = false;
        Command command{};
        u32 object = 0;
        std::optional<CommandResult> result;
    };

    void serve_interrupt();
    void take_event(const u8* event);

    Platform& platform_;
    SparseMemory& memory_;
    HostAddress ramrods_;
    HostAddress ramrod_data_;
    FunctionSettings function_;
    std::array<Slot, kControlRingEntries> slots_{};
    u32 ramrods_posted_ = 0;
    u32 events_consumed_ = 0;
    u32 notifications_consumed_ = 0;
    std::deque<Async> async_events_;
    std::deque<u64> notified_cqs_;
};

}  // namespace stormsim::qed
