#include "testbenches/trace/fpdu_watch.h"

#include <algorithm>
#include <string_view>

#include "models/wire/mpa.h"

namespace stormsim {

void FpduWatch::add(std::span<const u8> bytes) {
    pending_.insert(pending_.end(), bytes.begin(), bytes.end());
    std::size_t done = 0;
    while (const u32 taken = take(std::span(pending_).subspan(done))) {
        done += taken;
    }
    pending_.erase(pending_.begin(), pending_.begin() + static_cast<std::ptrdiff_t>(done));
}

u32 FpduWatch::take(std::span<const u8> rest) {
    // RFC 5044 section 7.1.1: it ends with the length of the private data.
    constexpr u32 kHeaderBytes = 20;
    const auto length_at = [&](u32 at) { return u32{rest[at]} << 8U | rest[at + 1]; };
    constexpr std::string_view kKey = "MPA ID Re";
    past_startup_ =
        past_startup_ || (rest.size() >= kKey.size() && !std::ranges::equal(rest.first(kKey.size()), kKey));
    if (!past_startup_) {
        const u32 bytes = kHeaderBytes + (rest.size() < kHeaderBytes ? 0 : length_at(kHeaderBytes - 2));
        past_startup_ = bytes <= rest.size();
        return past_startup_ ? bytes : 0;
    }
    if (!framing_ && rest.size() >= kMpaLengthBytes) {
        framing_ = {.markers = length_at(0) == 0};  // The first marker is zero, and no length is
    }
    const std::optional<u32> bytes = framing_ ? measure_fpdu(rest, *framing_) : std::nullopt;
    if (!bytes || *bytes > rest.size()) {
        return 0;
    }
    std::vector<u8> plain;
    strip_markers(rest.first(*bytes), *framing_, plain);
    const RdmapOpcode opcode = read_ddp_header(plain).opcode();
    (opcode == RdmapOpcode::ReadResponse ? has_responses_
     : opcode == RdmapOpcode::Terminate  ? has_terminate_
                                         : has_requests_) = true;
    framing_ = framing_->after(*bytes);
    return *bytes;
}

}  // namespace stormsim
