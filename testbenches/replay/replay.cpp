#include "testbenches/replay/replay.h"

#include <fmt/core.h>

#include "models/base/input_error.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/profile/timeline.h"
#include "testbenches/replay/block_replay.h"
#include "testbenches/replay/option_values.h"
#include "testbenches/report/format.h"
#include "testbenches/run/chip_rtl.h"
#include "testbenches/run/run.h"
#include "testbenches/scenario/scenario.h"
#include "testbenches/trace/reader.h"

namespace stormsim {
namespace {

/// The chip that the trace's header describes, with the command line over it.
Scenario scenario_of(const TraceHeader& header, const ScenarioRequest& request) {
    std::vector<Entry> entries;
    for (const auto& [key, text] : header.parameters) {
        entries.push_back({.key = key, .text = text, .place = request.file + ":1"});
    }
    Scenario scenario;
    scenario.apply(entries, std::filesystem::path(request.file).parent_path());
    lay_command_line(scenario, request);
    validate(scenario.config());
    for (const std::string& note : scenario.notes()) {
        fmt::print(stderr, "stormsim: note: {}\n", note);
    }
    return scenario;
}

class Replay {
  public:
    explicit Replay(const ReplayRequest& request)
        : request_(request),
          path_(request.run.scenario.file),
          reader_(path_),
          scenario_(scenario_of(reader_.header(), request.run.scenario)),
          config_(scenario_.config()),
          rtl_(request.run, scenario_, inputs_, result_.report) {
        result_.nodes = chosen_nodes(reader_.header(), request.node);
        result_.channels =
            reader_.header().channels & parse_channels(request.channels.value_or("all"), "--channels");
        if (const auto& text = request.timing_tolerance; text && text->ends_with('%')) {
            tolerated_share_ = parse_option("--timing-tolerance", *text, parse_fraction);
        } else if (text) {
            result_.tolerance = parse_time_option("--timing-tolerance", *text);
        }
        if (request.run.pcap) {
            throw InputError(
                "--pcap applies to scenarios and scripts; `trace show --block frame_out` lists a trace's "
                "frames");
        }
        leave_out_what_cannot_be_replayed();
        warn_of_idle_settings();
        result_.report.input_hashes["trace"] = inputs_.emplace_back(InputFile::hash_only(path_)).hash();
        if (const OutputRequest& output = request.run.output; output.folder) {
            folder_.emplace(*output.folder, output.force, inputs_);
        }
    }

    ReplayReport run() {
        rtl_.start(folder_ ? &*folder_ : nullptr, [this](const RunRequest& run) {
            ReplayRequest again = request_;
            again.run = run;
            run_replay(again);
        });
        replay_blocks();
        if ((result_.channels & kEdgeChannels).any() && !rtl_.stop_token().stop_requested()) {
            replay_edge_records();
        }
        rtl_.finish();
        if (result_.divergence) {
            add_history(*result_.divergence, path_);
        }
        judge();
        if (folder_) {
            folder_->commit(result_json(result_), progress_.elapsed_seconds());
        }
        return std::move(result_);
    }

  private:
    void warn(std::string text) { result_.report.run.warnings.push_back(std::move(text)); }
    void fail(std::string text) { result_.report.run.failures.push_back(std::move(text)); }

    void warn_of_idle_settings() {
        for (const std::string_view setting : request_.run.scenario.settings) {
            const std::string_view key = trimmed(setting.substr(0, setting.find('=')));
            for (const char* outside : {"workload.", "roce.", "ip.v", "tcp.", "iwarp.", "everest.", "i40iw.",
                                        "nes.", "personality", "protocol", "limits.", "host.", "link.loss",
                                        "link.delay", "link.reorder", "link.duplicate"}) {
                if (key.find(outside) != std::string_view::npos) {
                    warn(fmt::format(
                        "--set {} has no effect: what the host, the link and the peer did is in the trace",
                        key));
                }
            }
        }
    }

    void leave_out_what_cannot_be_replayed() {
        Channels& channels = result_.channels;
        if (reader_.is_foreign() && (channels & kStormChannels).any()) {
            const std::string cause =
                fmt::format("its storm records are of layout {}, and this program's is {}",
                            in_quotes(reader_.header().layout), layout_hash());
            if ((channels &= kEdgeChannels).none()) {
                throw InputError(
                    fmt::format("{}: {}; replay it with the release that wrote it", path_.string(), cause));
            }
            warn("only the edge was replayed: " + cause);
        }
        const bool has_memory = channels[raw(Channel::DmaRead)] || channels[raw(Channel::HostWrite)];
        if ((channels & kEdgeChannels).any() && !(channels[raw(Channel::Mmio)] && has_memory)) {
            warn("the edge was not replayed: that takes mmio, and dma_read or host_write");
            channels &= kStormChannels;
        }
    }

    /// Reads the whole trace, so that a malformed line shows before the chips start.
    void replay_blocks() {
        BlockReplay blocks(config_, rtl_.costs(), rtl_.storms_with_rtl(), request_.run.lock_step,
                           rtl_.factory());
        reader_.select(result_.channels,
                       result_.nodes.size() == 1 ? std::optional(result_.nodes[0]) : std::nullopt);
        Record record;
        while (!result_.divergence && !rtl_.stop_token().stop_requested() && reader_.next(record)) {
            ++result_.records;
            seen_[record.node].set(raw(record.channel));
            result_.span = std::max(result_.span, record.time);
            if (record.contradiction) {
                result_.divergence = Finding::of_contradiction(record);
            } else if (is_storm(record.channel)) {
                ++result_.activations;
                result_.divergence = blocks.check(record);
            }
            if (result_.records % 1024 == 0) {
                show("storms", reader_.fraction());
            }
        }
        result_.last_line = reader_.line();
        result_.timing = blocks.timing();
        result_.truncated = !result_.divergence && !rtl_.stop_token().stop_requested() && !reader_.end();
    }

    [[nodiscard]] bool is_the_recorded_chip() const {
        const TraceHeader& recorded = reader_.header();
        const TraceHeader ours = rtl_.trace_header(scenario_);
        return recorded.source == ours.source && recorded.layout == ours.layout &&
               recorded.microcode == ours.microcode &&
               std::ranges::is_permutation(recorded.parameters, ours.parameters);
    }

    void replay_edge_records() {
        EdgeOptions options{.trace = path_,
                            .nodes = result_.nodes,
                            .channels = result_.channels,
                            .same_chip = is_the_recorded_chip(),
                            .known = result_.divergence,
                            .make_core = rtl_.factory(),
                            .stopped = [stop = rtl_.stop_token()] { return stop.stop_requested(); },
                            .attachments = rtl_.attachments(),
                            .progress = [this](double fraction) { show("edge", fraction); }};
        std::optional<Recorder> recorder;
        if (request_.run.trace) {
            TraceHeader header = rtl_.trace_header(scenario_);
            header.nodes = result_.nodes;
            header.channels.set(raw(Channel::HostWrite),
                                header.has(Channel::HostWrite) && result_.channels[raw(Channel::HostWrite)]);
            options.recorder = &recorder.emplace(folder_.value().stage(kTraceFileName), header);
            recorder->attach_to(options);
        }
        std::optional<Timeline> timeline;
        if (request_.run.timeline) {
            options.attachments.push_back(&timeline.emplace(TimelineOptions{
                .file = folder_.value().stage("timeline.json"), .start = request_.run.timeline_start}));
        }
        EdgeResult& edge = result_.edge;
        rtl_.simulate([&] { edge = replay_edge(config_, options); });
        if (recorder) {
            recorder->close(!edge.divergence && edge.endings.empty() && reader_.end() &&
                            reader_.end()->finished);
        }
        if (const auto warning = timeline ? timeline->close() : std::nullopt) {
            warn(*warning);
        }
        result_.timing.add(edge.timing);
        // On one line, the chip names the cause: the wrong byte behind a wrong ICRC, or a storm's wrong
        // input.
        const std::optional<Finding>& known = result_.divergence;
        if (edge.divergence &&
            (!known || (edge.divergence->has_record && edge.divergence->line < known->line) ||
             (edge.divergence->line == known->line &&
              (known->difference.field == "icrc_ok" || !known->within_record)))) {
            result_.divergence = edge.divergence;
        }
        std::ranges::for_each(edge.warnings, [&](const std::string& each) { warn(each); });
    }

    void judge() {
        if (const auto& found = result_.divergence) {
            fail(fmt::format(
                "the trace differs from {} in {}{}, at {}",
                found->within_record ? "its own data" : result_.other_side(), name_of(found->channel),
                found->handler.empty() ? "" : ", handler " + found->handler, found->difference.field));
            if (const std::string& image = reader_.header().microcode;
                !image.empty() && image != to_string(result_.report.image)) {
                warn(fmt::format("the trace was recorded with microcode {}, and this is {}", in_quotes(image),
                                 to_string(result_.report.image)));
            }
        } else if (result_.activations + result_.edge.timing.count == 0) {
            fail("the replay compared nothing");
        }
        for (const Finding& race : result_.edge.endings) {
            (request_.fail_on_race ? result_.report.run.failures : result_.report.run.warnings)
                .push_back(fmt::format(
                    "the chip of node {} took the other legal side of a race with {}, so its edge was not "
                    "compared after line {} of {}",
                    raw(race.node), race.race, race.line, result_.last_line));
        }
        if (result_.truncated) {
            const std::string text =
                fmt::format("the trace is cut off after line {}, at {}, and was replayed up to there",
                            result_.last_line, rounded(result_.span));
            request_.allow_truncated ? warn(text) : fail(text + "; --allow-truncated accepts that");
        }
        for (const NodeId node : result_.nodes) {
            seen_[node].set(raw(Channel::Register),
                            seen_[node][raw(Channel::Register)] ||
                                reader_.header().personality(node) != Personality::I40iw);
            if (const Channels empty = result_.channels & ~seen_[node]; empty.any() && reader_.end()) {
                warn(fmt::format("the header lists channels of which node {} has no record: {}", raw(node),
                                 to_string(empty)));
            }
        }
        if (const u64 count = reader_.unlisted_records(); count > 0) {
            warn(fmt::format(
                "{} records are of a node or channel that the header does not list, and were not compared",
                count));
        }
        if (tolerated_share_) {
            result_.tolerance =
                Duration(static_cast<i64>(*tolerated_share_ * static_cast<double>(result_.span.count())));
        }
        if (const std::string_view timing = result_.timing_verdict(); timing == "beyond_tolerance") {
            fail(fmt::format("timing differs by more than the tolerance of {}", rounded(*result_.tolerance)));
        } else if (timing == "nothing_compared" && result_.tolerance && !result_.divergence) {
            fail("the trace has no timing to compare");
        }
        conclude(result_.report);
    }

    void show(const char* part, double fraction) {
        if (progress_.due()) {
            progress_.show(fmt::format("{}: {:.0f}% of the trace", part, 100 * fraction));
        }
    }

    const ReplayRequest& request_;
    ProgressLine progress_;
    std::filesystem::path path_;
    TraceReader reader_;
    Scenario scenario_;
    SystemConfig config_;
    ReplayReport result_;
    std::vector<InputFile> inputs_;
    std::optional<OutputFolder> folder_;
    ChipRtl rtl_;
    std::optional<double> tolerated_share_;
    std::map<NodeId, Channels> seen_;
};

}  // namespace

std::vector<NodeId> chosen_nodes(const TraceHeader& header, const std::optional<std::string>& node) {
    if (!node) {
        return header.nodes;
    }
    const u64 number = parse_count_option("--node", *node);
    if (number >= kMostNodes || !header.has(NodeId(number))) {
        throw InputError(fmt::format("--node: the trace does not hold node {}", number));
    }
    return {NodeId(number)};
}

bool is_trace_file(const std::string& path) { return TraceReader::looks_like_trace(path); }

ReplayReport run_replay(const ReplayRequest& request) { return Replay(request).run(); }

Outcome replay_trace(const ReplayRequest& request) {
    const ReplayReport replay = run_replay(request);
    return {replay.report.verdict, request.run.output.json ? result_json(replay) : summary(replay)};
}

}  // namespace stormsim
