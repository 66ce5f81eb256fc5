#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "testbenches/trace/record.h"

namespace stormsim {

/// Takes QPs out of one node's edge records, as if the host had never made them. The rings that all QPs share
/// close up, so the entries of the others move, and the doorbells that count them change.
class QpDropper {
  public:
    using Sink = std::function<void(const Record&)>;

    QpDropper(std::set<QpNumber> kept, Sink sink) : kept_(std::move(kept)), sink_(std::move(sink)) {}

    void add(Record record);
    void finish() { flush_host_writes(); }

  private:
    class Ring {
      public:
        /// Moves an entry that is kept to its new place, and says if that is on an odd pass over the ring.
        bool add(Record& entry, bool keep);
        /// How many of the first `count` entries were kept.
        u32 kept_among(u32 count);
        [[nodiscard]] u32 kept() const { return static_cast<u32>(kept_); }

      private:
        u64 base_ = 0;
        u64 entries_ = 0;  ///< Known once it has wrapped
        u64 seen_ = 0;
        u64 kept_ = 0;
        std::deque<bool> uncounted_;
        u32 counted_ = 0;
        u32 counted_and_kept_ = 0;
    };

    [[nodiscard]] bool keeps(const Record& record) const { return !record.qp || kept_.contains(*record.qp); }
    bool rewrite_doorbell(Record& record);
    bool rewrite_command();
    bool rewrite_write(Record& record);
    void flush_host_writes();

    std::set<QpNumber> kept_;
    Sink sink_;
    std::vector<Record> host_writes_;  ///< Since the last doorbell, which will say whose they are
    std::optional<u64> control_ring_;
    Ring commands_;
    Ring events_;
    std::map<CqNumber, Ring> cqs_;
    std::map<std::pair<u64, std::optional<CqNumber>>, std::vector<u8>> last_doorbells_;
    std::set<u16> dropped_echoes_;
    std::set<u64> dropped_handles_;
    bool dropped_event_ = false;  ///< Its status block and interrupt go with it
};

}  // namespace stormsim
