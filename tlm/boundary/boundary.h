#pragma once

// The transaction boundary of a fixed-function block: one instance of RTL, as the chip sees it.

#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "models/base/integers.h"

namespace stormsim {

/// A channel's position in its block's Interface.
using ChannelNumber = u32;

struct Transaction {
    std::span<const u8> fields{};
    std::span<const u8> data{};

    /// It refers to `record`, and does not copy it.
    template <class Record>
    static Transaction of(const Record& record, std::span<const u8> data = {}) {
        return {{reinterpret_cast<const u8*>(&record), sizeof record}, data};
    }

    /// RTL can put any bits in a field, so a record's flags are `u8` and not `bool`.
    template <class Record>
    [[nodiscard]] Record as() const {
        Record record{};
        std::memcpy(&record, fields.data(), lesser(sizeof record, fields.size()));
        return record;
    }
};

/// After a failure, which the boundary reports and which ends the run, every call does nothing.
class Boundary {
  public:
    /// Takes what the RTL puts out. It may call `send` and `grant`.
    using Receiver = std::function<void(ChannelNumber, const Transaction&)>;

    virtual ~Boundary() = default;

    /// If not, it runs in lock-step and the model leads.
    [[nodiscard]] virtual bool in_the_loop() const = 0;

    /// Queues a copy, which is offered from the next cycle on, behind the channel's earlier ones.
    virtual void send(ChannelNumber input, const Transaction& transaction) = 0;
    /// Lets one more transaction pass on an OutOnGrant channel.
    virtual void grant(ChannelNumber output) = 0;
    /// Transactions sent that the RTL has not taken yet, or grants that it has not used.
    [[nodiscard]] virtual u32 waiting(ChannelNumber channel) const = 0;
    /// What an OutOnGrant channel of one beat shows while it waits for a grant; null if its valid is low.
    [[nodiscard]] virtual const Transaction* offered(ChannelNumber output) = 0;

    /// Lock-step: the model put this out.
    virtual void expect(ChannelNumber output, const Transaction& transaction) = 0;
    /// Lock-step: clocks the RTL until it is quiet, and compares each channel's outputs with those expected,
    /// in order. It must have taken every input, except one on each channel whose bit is set in `refused`.
    virtual void settle(u32 refused = 0) = 0;

    /// In the loop: one clock cycle. False if the RTL was quiet, in which case no cycle has passed, and it
    /// needs none before the next `send` or `grant`.
    virtual bool tick(const Receiver& receive) = 0;

    /// Reports what the block itself finds wrong with the RTL's outputs.
    virtual void fail(const std::string& field, const std::string& wanted, const std::string& found) = 0;
    [[nodiscard]] virtual bool failed() const = 0;
};

/// Makes one instance for the block of that name, or returns null if the block runs on the model alone.
/// `part` tells a block's instances apart in reports and waves, and is empty if it has only one.
using BoundaryFactory =
    std::function<std::unique_ptr<Boundary>(std::string_view block, std::string_view part)>;

}  // namespace stormsim
