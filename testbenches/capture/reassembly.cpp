#include "testbenches/capture/reassembly.h"

#include <algorithm>

namespace stormsim::capture {

void Reassembly::add(Offset offset, std::span<const u8> payload, u64 frame) {
    if (offset < 0 || payload.empty()) {
        return;
    }
    if (offset > size()) {
        early_.emplace(offset, std::pair(std::vector(payload.begin(), payload.end()), frame));
        return;
    }
    append(offset, payload, frame);
    for (auto next = early_.begin(); next != early_.end() && next->first <= size();
         next = early_.erase(next)) {
        append(next->first, next->second.first, next->second.second);
    }
}

void Reassembly::append(Offset offset, std::span<const u8> payload, u64 frame) {
    const std::span<const u8> known = payload.first(std::min(size() - offset, std::ssize(payload)));
    if (!contradiction_ && !std::equal(known.begin(), known.end(), bytes_.begin() + offset)) {
        const auto first = std::mismatch(known.begin(), known.end(), bytes_.begin() + offset).first;
        contradiction_ = {frame, offset + (first - known.begin()), {first, known.end()}};
    }
    if (known.size() < payload.size()) {
        bytes_.insert(bytes_.end(), payload.begin() + std::ssize(known), payload.end());
        frames_.emplace_back(size(), frame);
    }
}

u64 Reassembly::frame_at(Offset offset) const {
    const auto found = std::ranges::upper_bound(frames_, offset, {}, &std::pair<Offset, u64>::first);
    return found != frames_.end() ? found->second : frames_.empty() ? 0 : frames_.back().second;
}

}  // namespace stormsim::capture
