#include "testbenches/capture/capture_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "testbenches/report/format.h"

namespace stormsim::capture {
namespace {

struct Totals {
    u64 iwarp_frames = 0;
    u64 messages = 0;
    u64 payload_bytes = 0;
    std::vector<u64> lost_frames;
};

u64 count_messages(const Recording& recording) {
    u64 count = 0;
    for (const Transcript& end : recording.ends) {
        count +=
            end.messages.requests.size() + end.messages.responses.size() + (end.messages.terminate ? 1 : 0);
    }
    return count;
}

Totals totals_of(const CaptureReport& replay) {
    Totals totals{.payload_bytes = std::reduce(replay.payload_bytes.begin(), replay.payload_bytes.end())};
    for (const Recording& recording : replay.recordings) {
        totals.iwarp_frames += recording.connection.syns.size() + recording.connection.segments.size();
        totals.messages += count_messages(recording);
        for (const RecordedSegment& segment : recording.connection.segments) {
            if (segment.lost) {
                totals.lost_frames.push_back(segment.frame);
            }
        }
    }
    std::ranges::sort(totals.lost_frames);
    return totals;
}

std::string set_up_of(const Recording& recording) {
    const std::optional<Startup>& reply = recording.ends[kResponder].startup;
    if (!recording.is_established()) {
        return reply && reply->rejects ? "rejected" : "start-up unfinished";
    }
    return fmt::format(
        "MPA {}{}{}{}", reply->revision, recording.framing(kInitiator).crc ? ", CRC" : "",
        recording.framing(kInitiator).markers || recording.framing(kResponder).markers ? ", markers" : "",
        recording.rtr() != Rtr::None ? ", peer-to-peer" : "");
}

}  // namespace

std::string result_json(const CaptureReport& replay) {
    const Report& report = replay.report;
    const Totals totals = totals_of(replay);
    Json json = result_header(report.verdict);
    json["failures"] = report.run.failures;
    json["warnings"] = report.run.warnings;
    if (report.verdict == Verdict::Hang) {
        json["waiting"] = report.run.waiting;
    }
    Json& details = json["replay"];
    details = {{"payload_bytes", totals.payload_bytes},
               {"crc_errors", replay.findings.count(Findings::Kind::Crc)},
               {"checksum_errors", replay.findings.count(Findings::Kind::Checksum)},
               {"divergences", replay.findings.count(Findings::Kind::Divergence)},
               {"warnings", report.run.warnings.size()},
               {"frames", replay.frames},
               {"iwarp_frames", totals.iwarp_frames},
               {"lost_frames", totals.lost_frames},
               {"messages", totals.messages}};
    if (const std::vector<Findings::Fault> faults = replay.findings.faults(); !faults.empty()) {
        details["first_fault"] = {{"frame", faults[0].frame}, {"text", faults[0].text}};
    }
    for (std::size_t index = 0; index < replay.recordings.size(); ++index) {
        const Recording& recording = replay.recordings[index];
        details["connections"].push_back(
            {{"initiator", to_string(recording.connection.addresses[kInitiator])},
             {"responder", to_string(recording.connection.addresses[kResponder])},
             {"first_frame", recording.connection.syns[kInitiator].frame},
             {"set_up", set_up_of(recording)},
             {"messages", count_messages(recording)},
             {"payload_bytes", replay.payload_bytes[index]}});
    }
    add_storms(json, report);
    return json_text(json);
}

std::string summary(const CaptureReport& replay) {
    constexpr std::size_t kMostShown = 10;
    const Totals totals = totals_of(replay);
    std::vector<Row> rows = {
        {"Capture", fmt::format("{}, of which {} in {}", counted(replay.frames, "frame"),
                                with_commas(totals.iwarp_frames),
                                counted(replay.recordings.size(), "iWARP connection"))},
        {"Payload", counted(totals.payload_bytes, "byte") + " placed in host memory"},
        {"Faults",
         fmt::format("{}, {}, {}", counted(replay.findings.count(Findings::Kind::Divergence), "divergence"),
                     counted(replay.findings.count(Findings::Kind::Crc), "CRC error"),
                     counted(replay.findings.count(Findings::Kind::Checksum), "checksum error"))}};
    if (const std::span<const u64> lost = totals.lost_frames; !lost.empty()) {
        rows.push_back({"Lost", fmt::format("{} after the capture point: {}{}", counted(lost.size(), "frame"),
                                            fmt::join(lost.first(std::min(lost.size(), kMostShown)), ", "),
                                            lost.size() > kMostShown ? " and more" : "")});
    }
    std::vector<Row> connections = {{"Connection", "set-up", "messages", "payload"}};
    for (std::size_t index = 0; index < std::min(replay.recordings.size(), kMostShown); ++index) {
        const Recording& recording = replay.recordings[index];
        connections.push_back({recording.connection.name(), set_up_of(recording),
                               with_commas(count_messages(recording)),
                               with_commas(replay.payload_bytes[index])});
    }
    if (replay.recordings.size() > kMostShown) {
        connections.push_back(
            {fmt::format("and {} more", with_commas(replay.recordings.size() - kMostShown))});
    }
    return columns(rows, "<<") + '\n' + columns(connections, "<<>>") + '\n' + verdict_summary(replay.report);
}

}  // namespace stormsim::capture
