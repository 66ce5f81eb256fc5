#pragma once

#include <deque>

#include "testbenches/host/command_queue.h"
#include "testbenches/host/private_space.h"
#include "testbenches/host/range_allocator.h"

namespace stormsim {

inline void require(bool condition, const char* complaint) {
    if (!condition) {
        throw VerbsError(complaint);
    }
}

template <class Item>
Item take_first(std::deque<Item>& items) {
    Item item = std::move(items.front());
    items.pop_front();
    return item;
}

/// What every part of the driver works with.
struct DriverCore {
    Platform& platform;
    DriverMemory& memory;
    const ApplicationMemory& application;
    Device& device;
    FunctionPort& port;
    CommandQueue commands;
    PrivateSpace private_memory;

    /// A run of objects behind the HMC, with host memory for them.
    Lease lease(hmc::Object object, RangeAllocator& allocator, u64 count) {
        Lease leased(allocator, count);
        private_memory.back(object, leased.first(), count);
        return leased;
    }

    /// Runs the command that creates the object at a reserved index, and frees the index if it fails.
    template <class Table, class Settings>
    void create(Table& table, hmc::Object object, HostCommand command, u32 index, const Settings& settings) {
        try {
            private_memory.back(object, index);
            commands.execute(command, index, settings);
        } catch (const VerbsError&) {
            table.release(index);
            throw;
        }
    }

    /// Sleeps until `look` finds something, or for `timeout`.
    template <class Look>
    std::invoke_result_t<Look> wait_for(Duration timeout, Look look) {
        const Duration deadline = deadline_after(platform.now(), timeout);
        auto found = look();
        while (!found && platform.now() < deadline) {
            platform.suspend(deadline);
            found = look();
        }
        return found;
    }
};

}  // namespace stormsim
