#include "testbenches/script/obstacles.h"

#include <algorithm>
#include <span>

namespace stormsim::script {
namespace {

/// One side of a message: the SGEs or the remote range, and what they are checked against.
struct Side {
    std::span<const Span> spans;
    u32 pd = 0;
    Access needed = Access::None;
    u32 earliest_use = 0;  ///< The step before which they cannot be touched
    Status error = Status::Success;
};

class Examiner {
  public:
    Examiner(const Script& script, const Step& request, const std::vector<u32>& deregistered)
        : script_(script),
          request_(request),
          deregistered_(deregistered),
          found_{.intact_bytes = request.bytes()} {}

    /// An adapter may check a whole request first or each piece as it gets there. A bad piece that the
    /// message does not reach, and a key that is withdrawn meanwhile, therefore may or may not be noticed.
    void check(const Side& side) {
        i64 position = 0;
        for (const Span& span : side.spans) {
            const i64 used = std::min(span.bytes, request_.bytes() - position);
            const i64 granted = granted_bytes(span, side);
            if (used > 0 && granted < used) {
                refuse(side.error, position + std::max<i64>(granted, 0));
            } else if (granted < span.bytes || deregistered_[span.region] != kNever) {
                allow(side.error);
            }
            position += used;
        }
    }

    void allow(Status error) { found_.errors |= only(error); }

    void refuse(Status error, i64 intact_bytes) {
        allow(error);
        found_.doomed = true;
        // The responder knows nothing of where a Read's response is to go.
        found_.blocks = found_.blocks || request_.action != Action::Read || error != Status::LocalProtection;
        found_.intact_bytes = std::min(found_.intact_bytes, intact_bytes);
    }

    [[nodiscard]] const Obstacles& found() const { return found_; }

  private:
    /// From the span's start on; negative if not even that is valid.
    [[nodiscard]] i64 granted_bytes(const Span& span, const Side& side) const {
        const Region& region = script_.regions[span.region];
        const bool valid = span.key == KeyChoice::Own && deregistered_[span.region] > side.earliest_use &&
                           region.pd == side.pd && allows(region.access, side.needed) && span.offset >= 0;
        return valid ? region.bytes - span.offset : -1;
    }

    const Script& script_;
    const Step& request_;
    const std::vector<u32>& deregistered_;
    Obstacles found_;
};

}  // namespace

Obstacles obstacles_of(const Script& script, u32 request, std::optional<u32> receive,
                       const std::vector<u32>& deregistered) {
    const Step& step = script.steps[request];
    const QpEnd& requester = script.connections[step.qp].ends[step.node];
    const QpEnd& responder = script.connections[step.qp].ends[peer_of(step.node)];
    const bool is_read = step.action == Action::Read;
    Examiner examiner(script, step, deregistered);
    if (!step.inline_data) {
        examiner.check({step.local, requester.pd, is_read ? Access::LocalWrite : Access::None, request,
                        Status::LocalProtection});
    }
    if (step.action != Action::Send) {
        const Access needed = is_read ? Access::RemoteRead : Access::RemoteWrite;
        if (step.bytes() > 0) {  // The key of an empty message must not be checked
            examiner.check({{&step.remote, 1}, responder.pd, needed, request, Status::RemoteAccess});
        }
        if (!allows(responder.access, needed)) {
            examiner.refuse(Status::RemoteInvalidRequest, 0);
        }
    } else if (receive) {
        const Step& buffer = script.steps[*receive];
        examiner.check({buffer.local, responder.pd, Access::LocalWrite, std::max(request, *receive),
                        Status::RemoteOperation});
        if (buffer.bytes() < step.bytes()) {
            examiner.refuse(Status::RemoteInvalidRequest, buffer.bytes());
        }
    } else {
        examiner.refuse(Status::RnrRetryExceeded, 0);
    }
    return examiner.found();
}

}  // namespace stormsim::script
