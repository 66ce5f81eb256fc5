#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <string>
#include <vector>

#include "testbenches/host/device.h"

namespace stormsim {

/// Commands on their way to the chip, in order, and those that it has yet to answer.
class CommandQueue {
  public:
    using Done = std::function<void(CommandResult)>;

    CommandQueue(Platform& platform, Device& device)
        : platform_(platform), device_(device), slots_(device.command_slots()) {}

    template <reflect::Record Settings>
    static std::span<const u8> bytes_of(const Settings& settings) {
        static_assert(sizeof settings <= Device::kMostSettingsBytes);
        return {reinterpret_cast<const u8*>(&settings), sizeof settings};
    }

    /// What `bytes` lacks is zero.
    template <reflect::Record Settings>
    static Settings settings_in(std::span<const u8> bytes) {
        Settings settings{};
        std::copy_n(bytes.begin(), lesser(bytes.size(), sizeof settings), reinterpret_cast<u8*>(&settings));
        return settings;
    }

    /// Never waits, and leaves the command for `flush`. `done` runs in the interrupt and must not wait.
    void enqueue(HostCommand command, u32 object, std::span<const u8> settings = {}, Done done = {});
    /// Posts what there are slots for. It stalls while the BAR pushes back.
    void flush();

    /// Waits for the answer. Throws VerbsError unless it is success.
    void execute(HostCommand command, u32 object, std::span<const u8> settings = {});
    template <reflect::Record Settings>
    void execute(HostCommand command, u32 object, const Settings& settings) {
        execute(command, object, bytes_of(settings));
    }

    void ended(u32 echo, CommandResult result);
    [[nodiscard]] std::vector<std::string> waiting() const;

  private:
    struct Pending {
        HostCommand command{};
        u32 object = 0;
        std::vector<u8> settings;
        Done done;
    };

    Platform& platform_;
    Device& device_;
    std::deque<Pending> backlog_;
    std::vector<std::optional<Pending>> slots_;
    /// Those that threads wait for. A run may stop while they do, and their stacks are never unwound.
    std::list<std::optional<CommandResult>> answers_;
    u32 next_slot_ = 0;
};

}  // namespace stormsim
