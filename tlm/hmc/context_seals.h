#pragma once

#include <cstring>
#include <span>
#include <unordered_map>

#include "models/hsi/hmc.h"
#include "models/hsi/verbs.h"

namespace stormsim {

/// A digest of each context as the chip last wrote it back. Microcode trusts its contexts, so it must not be
/// given one that the host has changed. The digest tells garbage apart; it is not cryptographic.
class ContextSeals {
  public:
    /// `Blank` is that of zeros, and so of a context that was never written.
    enum class Digest : u64 { Blank = 0 };

    /// A change within one word always changes it. Contexts are whole words.
    static Digest digest_of(std::span<const u8> image) {
        constexpr u64 kOddMultiplier = 0x9e3779b97f4a7c15;
        u64 state = 0;
        for (; image.size() >= sizeof(u64); image = image.subspan(sizeof(u64))) {
            u64 word = 0;
            std::memcpy(&word, image.data(), sizeof word);
            state = (state ^ word) * kOddMultiplier;
            state ^= state >> 32U;
        }
        return Digest{state};
    }

    void set(FunctionId function, hmc::Object type, u32 index, Digest digest) {
        if (digest == Digest::Blank) {
            digests_.erase(name(function, type, index));
        } else {
            digests_[name(function, type, index)] = digest;
        }
    }

    [[nodiscard]] Digest of(FunctionId function, hmc::Object type, u32 index) const {
        const auto found = digests_.find(name(function, type, index));
        return found == digests_.end() ? Digest::Blank : found->second;
    }

  private:
    static u64 name(FunctionId function, hmc::Object type, u32 index) {
        return (u64{raw(function)} << 40U) | (u64{raw(type)} << 32U) | index;
    }

    std::unordered_map<u64, Digest> digests_;
};

}  // namespace stormsim
