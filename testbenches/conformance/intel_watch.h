#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "testbenches/host/sparse_memory.h"

namespace stormsim::conformance {

/// Finds an i40iw's rings from the commands that its driver stores. The offsets are written out, as the Linux
/// driver has them, and owe nothing to models/hsi/i40iw.
class IntelWatch {
  public:
    struct Event {
        u32 code;
        u32 iwarp_state;
        u32 tcp_state;
    };

    explicit IntelWatch(SparseMemory& memory) : memory_(memory) {}

    void see_store(std::span<const u8> bytes) {
        Words words{};
        if (bytes.size() != sizeof words) {
            return;
        }
        std::memcpy(words.data(), bytes.data(), sizeof words);
        const u64 opcode = (words[3] >> 32U) & 0x3fU;
        if (opcode == kCreateAeq && aeq_ == HostAddress{}) {
            aeq_ = HostAddress{words[4]};
        } else if (opcode == kCreateQp && ((words[3] >> 48U) & 3U) == 1 && words[2] != 0 && words[0] == 0) {
            context_ = HostAddress{words[2]};
        }
    }

    /// All that the chip has written, on its first pass.
    [[nodiscard]] std::vector<Event> events() const {
        std::vector<Event> found;
        for (u64 word = 0; (word = word_at(aeq_ + (16 * found.size() + 8))) >> 63U != 0;) {
            found.push_back({static_cast<u32>(word >> 34U) & 0xffffU, static_cast<u32>(word >> 54U) & 7U,
                             static_cast<u32>(word >> 57U) & 0xfU});
        }
        return found;
    }

    /// Of the latest iWARP QP.
    [[nodiscard]] HostAddress send_queue() const { return HostAddress{word_at(context_ + 8)}; }

    /// Flips bits of a word of its first request, which follows the driver's own. The header is at 24.
    void flip_in_first_request(u64 bits, u32 offset = 24) {
        const HostAddress address = send_queue() + (32 + offset);
        const u64 word = word_at(address) ^ bits;
        memory_.store(address, {reinterpret_cast<const u8*>(&word), sizeof word});
    }

  private:
    using Words = std::array<u64, 8>;
    static constexpr u64 kCreateQp = 0;
    static constexpr u64 kCreateAeq = 0x19;

    [[nodiscard]] u64 word_at(HostAddress address) const {
        u64 word = 0;
        memory_.load(address, {reinterpret_cast<u8*>(&word), sizeof word});
        return word;
    }

    SparseMemory& memory_;
    HostAddress aeq_{};
    HostAddress context_{};
};

}  // namespace stormsim::conformance
