#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stormsim {

struct Manifest;

/// A block or a hard-wired handler that runs as RTL.
struct RtlChoice {
    std::string name;
    const Manifest* manifest = nullptr;
    bool named = false;  ///< Asked for by name or by manifest, not under `all`
};

/// What the value of --rtl asks for, each once and in the chip's order. The user's `own` RTL takes the place
/// of the bundled. Without a list that means their blocks, or all if they have none. Throws InputError.
std::vector<RtlChoice> choose_rtl(const std::optional<std::string>& list, std::span<const Manifest> own = {});
/// The same, but the list may leave out some of `own`.
std::vector<RtlChoice> choose_among(const std::optional<std::string>& list, std::span<const Manifest> own);

}  // namespace stormsim
