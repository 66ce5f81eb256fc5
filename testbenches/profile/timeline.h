#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "testbenches/system/attachment.h"
#include "testbenches/workload/request_observer.h"

namespace stormsim {

/// Keeps the file near 60 MB, which Perfetto can still open in a browser.
inline constexpr u64 kMostTimelineEvents = 500'000;

struct TimelineOptions {
    std::filesystem::path file;
    Duration start{};
    bool from_first_post = false;  ///< Whether `start` counts from the first post observed, or from zero
    u64 most_events = kMostTimelineEvents;
};

/// Writes what the blocks of the chips that it is attached to do, for Perfetto. As an observer it adds the
/// host's requests.
class Timeline final : public Attachment, public RequestObserver {
  public:
    /// Throws InputError if the file cannot be created.
    explicit Timeline(const TimelineOptions& options);
    ~Timeline() override;

    /// For a chip that is not part of a Testbed.
    void watch(NodeId node, Soc& chip);
    void attach(NodeId node, Soc& chip, ChipPorts& /*ports*/) override { watch(node, chip); }
    void posting(const PostedRequest& request) override;
    void completed(NodeId node, QpNumber qp, u32 number) override;

    /// Ends the file, however the run ended. Returns a warning if it is cut short or empty, and throws
    /// std::system_error if it could not be written.
    std::optional<std::string> close();

  private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace stormsim
