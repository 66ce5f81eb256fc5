#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>

#include "testbenches/trace/record.h"

namespace stormsim {

/// Host memory as a trace shows it. Rings and page lists are what the host last wrote there, and private
/// memory is what the replaying chip wrote. Payload, and all else if the trace lacks the host's writes, comes
/// from the recorded reads near the replay's position.
class RecordedMemory {
  public:
    explicit RecordedMemory(bool has_host_writes) : has_host_writes_(has_host_writes) {}

    /// Takes each read and write of the trace as it is read ahead. True for a read that finds other bytes
    /// than the last one there.
    bool foresee(const Record& record);
    /// The replay has reached an input or a read. Says if a ring held something else than was read.
    std::optional<FieldDifference> reach(const Record& record);

    /// How long the host took over the transfer to that address which started at that very time.
    Duration latency(u64 address, Duration start);
    /// False if the host refused. `read_ahead` is for bytes that are not yet known.
    bool read(Purpose purpose, u64 address, std::span<u8> bytes, const std::function<bool()>& read_ahead);
    void write(Purpose purpose, u64 address, std::span<const u8> bytes);

    /// Takes each effect of the chip's, to learn where the payload of its latest packet came from.
    void observe(const Record& effect);
    /// Whether that memory was being written, and the trace also saw it hold `payload`. A Read or a
    /// retransmission may legally see the bytes before or after a write.
    [[nodiscard]] bool also_held(std::span<const u8> payload) const;

    /// The first payload that the chip read and the trace does not hold.
    [[nodiscard]] std::optional<u64> unknown_address() const { return unknown_address_; }

  private:
    static constexpr u64 kPageBytes = 4096;
    /// Recorded reads behind the replay's position that are kept for a chip that is late or retransmits.
    static constexpr std::size_t kKeptReads = 16384;

    /// One value of some bytes, within a page.
    struct Sighting {
        u64 address = 0;
        std::vector<u8> data;
        u64 first_line = 0;
        u64 last_line = 0;
        bool is_payload = false;
        bool refused = false;
        bool written = false;  ///< The trace has written there since
        bool closed = false;   ///< That, or a later read has seen other bytes
        bool changed = false;  ///< The replay has got that far
        u64 served = 0;        ///< Bytes

        [[nodiscard]] bool overlaps(u64 start, u64 bytes) const {
            return address < start + bytes && start < address + data.size();
        }
    };

    struct Page {
        std::array<u8, kPageBytes> bytes{};
        bool is_the_chips = false;
        bool has_results = false;  ///< The chip has written there for the driver, who may hand that back
    };

    template <class Visitor>
    static void for_each_page(u64 address, u64 bytes, Visitor visit);
    bool add_sighting(const Record& read, u64 address, std::span<const u8> data);
    Sighting* choose(u64 address);
    void mark_changed(u64 start, u64 bytes);
    void forget_old_reads();
    void store(u64 start, std::span<const u8> bytes, bool by_chip);
    /// False if nothing was ever written to some page of it.
    bool load(u64 start, std::span<u8> bytes) const;

    bool has_host_writes_;
    u64 position_ = 0;
    std::unordered_map<u64, Page> image_;
    std::unordered_map<u64, std::vector<Sighting>> sightings_;  ///< By page, oldest first
    std::deque<std::pair<u64, u64>> ages_;                      ///< The line and page of each recorded read
    std::unordered_map<QpNumber, std::deque<Record>> fetched_;  ///< Payload that is in no packet yet
    std::vector<Record> sources_;                               ///< Of the latest packet
    std::map<std::pair<Duration, u64>, Duration> latencies_;    ///< By start and address
    std::optional<u64> unknown_address_;
};

}  // namespace stormsim
