#include "testbenches/profile/block_tracks.h"

#include <fmt/core.h>

#include <algorithm>

namespace stormsim {

BlockTracks::BlockTracks(TraceEventFile& file, u32 process, u32 first_track, std::string name, u32 most)
    : file_(file), process_(process), first_track_(first_track), name_(std::move(name)), most_(most) {
    open_track();
}

void BlockTracks::open_track() {
    const auto number = static_cast<u32>(free_at_.size());
    file_.name_track(process_, first_track_ + number,
                     most_ == 1 ? name_ : fmt::format("{} {}", name_, number));
    free_at_.emplace_back();
}

void BlockTracks::add(TimeSpan span, std::string_view name, std::string_view args) {
    const auto free = std::ranges::find_if(free_at_, [&](Duration time) { return time <= span.start; });
    const auto track = static_cast<u32>(free - free_at_.begin());
    if (track == most_) {
        file_.async_slice(process_, span, name_ + ", more",
                          fmt::format(R"("what":"{}"{}{})", name, args.empty() ? "" : ",", args));
        return;
    }
    if (track == free_at_.size()) {
        open_track();
    }
    free_at_[track] = span.end;
    file_.slice(process_, first_track_ + track, span, name, args);
}

}  // namespace stormsim
