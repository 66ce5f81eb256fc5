#pragma once

// The bridge's ends of valid/ready channels: they turn transactions into beats and back.

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "rtl_bridge/plugin/wiring.h"
#include "tlm/boundary/boundary.h"

namespace stormsim {

/// A transaction that owns its bytes.
struct StoredTransaction {
    StoredTransaction() = default;
    explicit StoredTransaction(const Transaction& other)
        : fields(other.fields.begin(), other.fields.end()), data(other.data.begin(), other.data.end()) {}

    [[nodiscard]] Transaction view() const { return {fields, data}; }

    std::vector<u8> fields, data;
};

/// As in `request index=0x5 data=0011 (2 bytes)`. Fields that are zero are left out.
std::string to_string(const ChannelSpec& spec, const Transaction& transaction);

/// A channel without a ready port is always ready.
class ChannelEnd {
  public:
    ChannelEnd(ChannelNumber number, const ChannelSpec& spec, ChannelWires wires)
        : number_(number), spec_(spec), wires_(std::move(wires)) {}

    [[nodiscard]] ChannelNumber number() const { return number_; }
    [[nodiscard]] const ChannelSpec& spec() const { return spec_; }
    [[nodiscard]] bool valid() const { return *wires_.valid.bytes != 0; }
    [[nodiscard]] bool ready() const { return !wires_.ready || *wires_.ready.bytes != 0; }
    [[nodiscard]] bool moves() const { return valid() && ready(); }
    [[nodiscard]] u32 beat_bytes() const { return wires_.data.size(); }

  protected:
    [[nodiscard]] const ChannelWires& wires() const { return wires_; }

  private:
    ChannelNumber number_;
    const ChannelSpec& spec_;
    ChannelWires wires_;
};

/// Drives one of the RTL's inputs.
class ChannelDriver : public ChannelEnd {
  public:
    using ChannelEnd::ChannelEnd;

    /// Says so if a field does not fit its port.
    std::optional<std::string> queue(const Transaction& transaction);
    [[nodiscard]] u32 waiting() const { return static_cast<u32>(queue_.size()); }

    /// Raises valid with the next beat. Something must be waiting.
    void offer();
    /// After the edge at which a beat moved. True if it was a transaction's last.
    bool advance();
    /// Puts noise on the ports that mean nothing while valid is low.
    void scramble(u64 seed);
    void clear();

  private:
    std::deque<StoredTransaction> queue_;
    std::size_t bytes_sent_ = 0;
};

/// Takes one of the RTL's outputs, and checks its handshake. What returns a text has found a violation.
class ChannelMonitor : public ChannelEnd {
  public:
    ChannelMonitor(ChannelNumber number, const ChannelSpec& spec, ChannelWires wires);

    [[nodiscard]] bool may_take() const { return spec().flow != Flow::OutOnGrant || grants_ > 0; }
    [[nodiscard]] u32 grants() const { return grants_; }
    void grant() { ++grants_; }
    void set_ready(bool ready) const { wires().ready.set(ready ? 1 : 0); }

    [[nodiscard]] bool needs_sampling() const { return valid() || holds_; }
    /// Just before a clock edge.
    const char* sample();
    /// What the last beat completed, if anything. It lasts until the next `sample`.
    std::optional<Transaction> take_completed();
    /// What the ports show, valid or not. It lasts until the next call.
    const Transaction& peek();
    [[nodiscard]] bool is_within_transaction() const { return beats_ != 0 || (holds_ && may_take()); }
    void clear();

  private:
    void read_fields(std::vector<u8>& fields) const;
    void read_ports(std::vector<u8>& bytes) const;
    const char* take_beat();

    u32 grants_ = 0;
    u32 beats_ = 0;
    bool holds_ = false;  ///< Valid was high and ready low at the last edge
    bool completed_ = false;
    std::vector<u8> held_, present_;
    StoredTransaction taken_, shown_;
    Transaction shown_view_;
};

}  // namespace stormsim
