#pragma once

#include "testbenches/script/connection_judge.h"

namespace stormsim::script {

struct Message {
    Ended end;
    const Step* step = nullptr;
    std::optional<u32> receive;
    const Ended* received = nullptr;  ///< How that receive ended, if it has
    Obstacles obstacles;
};

/// One end's requests. The responder can be further than the requester has heard.
struct Flow {
    std::vector<Message> messages;
    std::size_t succeeded = 0;  ///< As the requester reports
    std::size_t reachable = 0;  ///< How many the responder can have started
    std::size_t passable = 0;   ///< How many it can have finished

    [[nodiscard]] const Message* failed() const {
        return succeeded < messages.size() ? &messages[succeeded] : nullptr;
    }
    [[nodiscard]] Status failure() const {
        return failed() != nullptr ? failed()->end.status : Status::Success;
    }
};

/// What the judges of both protocols do with the history of one connection.
class Hearing {
  protected:
    Hearing(const Circumstances& circumstances, u32 connection,
            const std::array<EndHistory, kEnds>& histories, Findings& found);

    /// Adds what the node's reachable requests moved. The first `executed` surely did, but for Reads, which
    /// did if they succeeded.
    void add_transfers(u32 node, std::size_t executed, std::vector<Transfer>& transfers) const;
    /// How many of the node's requests come up to the last Send whose receive succeeded.
    [[nodiscard]] std::size_t received(u32 node) const;
    /// `excuse` is what any receive of the node may end with.
    void check_receives(u32 node, const Statuses& excuse);
    bool check_status(const Ended& end, const Statuses& legal);
    void check_length(const Ended& end, const Message& message);
    void report(std::string text) { findings.push_back({.text = std::move(text)}); }
    void report_event(u32 node, AsyncEvent event);

    /// Whether retries can run out on a live peer depends on time, so only the script can say that they do.
    [[nodiscard]] static bool may_time_out(const Message& message) {
        return message.step->expected.statuses[raw(Status::RetryExceeded)];
    }

    const Circumstances& given;
    const Script& script;
    u32 qp;
    const std::array<EndHistory, kEnds>& ends;
    Findings& findings;
    std::array<Flow, kEnds> flows;  ///< With `reachable` and `passable` left to the judge

  private:
    void match(u32 node);
};

}  // namespace stormsim::script
