#include "rtl_bridge/mismatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace stormsim {

std::optional<Difference> first_difference(const void* model, const void* rtl, std::size_t bytes,
                                           const LayoutInfo* layout) {
    if (bytes == 0 || std::memcmp(model, rtl, bytes) == 0) {
        return std::nullopt;
    }
    const auto* start = static_cast<const u8*>(model);
    const auto offset =
        static_cast<u32>(std::mismatch(start, start + bytes, static_cast<const u8*>(rtl)).first - start);
    FieldInfo field{fmt::format("byte[{}]", offset), offset, 1};
    if (layout != nullptr) {
        const auto holder = std::ranges::find_if(
            layout->fields, [&](const FieldInfo& each) { return offset < each.offset + each.bytes; });
        if (holder != layout->fields.end() && holder->offset + holder->bytes <= bytes) {
            field = *holder;
        }
    }
    return Difference{field.name, fmt::format("{:#x}", field.read(model)),
                      fmt::format("{:#x}", field.read(rtl))};
}

std::string to_string(const Mismatch& mismatch) {
    std::string text = fmt::format("Mismatch at {:.3f} ns in {} of node {}\n", in_nanoseconds(mismatch.time),
                                   mismatch.block, raw(mismatch.node));
    const std::optional<FailedActivation>& activation = mismatch.activation;
    if (activation) {
        text += fmt::format("  handler  {}\n  object   {}\n",
                            activation->handler.empty() ? "none" : activation->handler,
                            to_string(activation->message.header.object));
    }
    const Difference& difference = mismatch.difference;
    text += fmt::format("  field    {}\n  model    {}\n  rtl      {}\n", difference.field, difference.model,
                        difference.rtl);
    if (!mismatch.wave_file.empty()) {
        text += fmt::format("  waves    from {} ns in {}\n", mismatch.wave_cycle, mismatch.wave_file);
    }
    if (!mismatch.history.empty()) {
        text += activation ? "  last messages into this storm, ending with the one that failed:\n"
                           : "  last transactions of this block:\n";
    }
    for (const std::string& line : mismatch.history) {
        text += fmt::format("    {}\n", line);
    }
    return text;
}

}  // namespace stormsim
