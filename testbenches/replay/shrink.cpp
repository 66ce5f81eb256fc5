// Cuts a failing trace down, and keeps each cut after which it still fails the same way.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "testbenches/jobs/forked_job.h"
#include "testbenches/jobs/progress_line.h"
#include "testbenches/replay/qp_dropper.h"
#include "testbenches/replay/replay.h"
#include "testbenches/report/format.h"
#include "testbenches/report/json_text.h"
#include "testbenches/report/output_folder.h"
#include "testbenches/trace/reader.h"

namespace stormsim {
namespace {

struct Failure {
    std::string signature;  ///< Empty if the replay found nothing
    NodeId node{};
    u64 line = 0;
    std::optional<Channel> storm;  ///< If that line's activation fails by itself
    std::optional<QpNumber> qp;
};

Json failure_of(const ReplayReport& replay) {
    if (const auto& found = replay.divergence) {
        return {{"signature",
                 fmt::format("{} of node {}{}{} differs at {}", name_of(found->channel), raw(found->node),
                             found->handler.empty() ? "" : ", handler " + found->handler,
                             found->qp ? ", " + found->object() : "", found->difference.field)},
                {"node", raw(found->node)},
                {"line", found->line},
                {"storm", is_storm(found->channel) ? raw(found->channel) : 0},
                {"qp", raw(found->qp.value_or(QpNumber{}))}};
    }
    if (const auto& found = replay.report.first_mismatch) {
        const FailedActivation failed = found->activation.value_or(FailedActivation{});
        const ObjectId object = failed.message.header.object;
        const bool in_storm_records =
            found->activation && replay.edge.timing.count == 0 && replay.activations > 0;
        return {{"signature", fmt::format("the RTL of {}{} differs at {}", found->block,
                                          found->activation ? ", handler " + failed.handler + ',' : "",
                                          found->difference.field)},
                {"node", raw(found->node)},
                {"line", in_storm_records ? replay.last_line : 0},
                {"storm", in_storm_records ? raw(channel_of(failed.storm)) : 0},
                {"qp", found->activation && is_qp(object.type) ? raw(qp_number(object.index)) : 0}};
    }
    return Json::object();
}

/// SystemC simulates once in a process.
Failure replay_apart(ReplayRequest request, const std::string& trace) {
    request.run.scenario.file = trace;
    request.run.output = {};
    const Json answer = Json::parse(ForkedJob([&]() -> std::string {
                                        try {
                                            return json_text(failure_of(run_replay(request)));
                                        } catch (const InputError& error) {
                                            return json_text({{"refusal", error.what()}});
                                        }
                                    }).wait());
    if (answer.contains("refusal")) {
        throw InputError(answer["refusal"].get<std::string>());
    }
    const auto storm = answer.value("storm", u8{0});
    const auto qp = answer.value("qp", u32{0});
    return {answer.value("signature", ""), NodeId{answer.value("node", u32{0})}, answer.value("line", u64{0}),
            storm != 0 ? std::optional(Channel{storm}) : std::nullopt,
            qp != 0 ? std::optional(QpNumber{qp}) : std::nullopt};
}

struct Cut {
    Channels channels;
    u64 first_line = 0;
    u64 last_line = ~u64{0};
    std::optional<std::set<QpNumber>> qps;
};

struct Size {
    u64 records = 0;
    std::set<QpNumber> qps;
    u64 last_line = 0;
};

class Shrinker {
  public:
    Shrinker(const ReplayRequest& request, Failure failure, std::filesystem::path trial)
        : request_(request), failure_(std::move(failure)), trial_(std::move(trial)) {}

    /// Leaves the smallest trace in the trial's file.
    Size run() {
        if (!(failure_.storm &&
              accept({Channels().set(raw(*failure_.storm)), failure_.line, failure_.line}))) {
            if (!accept({kEdgeChannels}) && !accept({kAllChannels})) {
                throw std::runtime_error("a copy of the trace does not fail the same way");
            }
            drop_tail();
            // Dropping a QP takes rewriting its commands, and an iWARP QP shares its set-up with the others.
            if (TraceReader(request_.run.scenario.file).header().choice(failure_.node, "protocol") !=
                "iwarp") {
                drop_qps();
            }
        }
        return write(best_);
    }

    [[nodiscard]] u64 trials() const { return trials_; }

  private:
    static constexpr u64 kMostTrials = 200;

    Size write(const Cut& cut) const {
        TraceReader reader(request_.run.scenario.file);
        TraceHeader header = reader.header();
        header.nodes = {failure_.node};
        header.channels &= cut.channels & parse_channels(request_.channels.value_or("all"), "--channels");
        reader.select(header.channels, failure_.node);
        TraceWriter writer(LineWriter(trial_), header);
        Size size;
        const auto keep = [&](const Record& record) {
            writer.write(record);
            if (record.qp) {
                size.qps.insert(*record.qp);
            }
        };
        QpDropper dropper(cut.qps.value_or(std::set<QpNumber>()), keep);
        Record record;
        TraceEnd end;
        while (reader.line() < cut.last_line && reader.next(record) && record.line <= cut.last_line) {
            end.time = record.time;
            if (record.line >= cut.first_line) {
                cut.qps ? dropper.add(record) : keep(record);
            }
        }
        dropper.finish();
        writer.close(reader.end() && cut.first_line == 0 ? *reader.end() : end);
        size.records = writer.records();
        size.last_line = reader.line();
        return size;
    }

    bool accept(const Cut& cut) {
        const Size size = write(cut);
        if (progress_.due()) {
            progress_.show(fmt::format("trial {}: {} records", trials_ + 1, with_commas(size.records)));
        }
        ++trials_;
        ReplayRequest trial = request_;
        trial.node.reset();
        if (replay_apart(trial, trial_).signature != failure_.signature) {
            return false;
        }
        best_ = cut;
        size_ = size;
        return true;
    }

    /// The chip may need records from after the failing line, such as the payload that it reads early.
    void drop_tail() {
        Cut cut = best_;
        for (u64 margin = 0; failure_.line + margin < size_.last_line;
             margin = std::max<u64>(2 * margin, 8)) {
            cut.last_line = failure_.line + margin;
            if (accept(cut)) {
                return;
            }
        }
    }

    /// Tries the failing QP alone, and then to drop ever smaller groups of the others.
    void drop_qps() {
        Cut cut = best_;
        cut.qps = failure_.qp ? std::set{*failure_.qp} : std::set<QpNumber>();
        if (accept(cut)) {
            return;
        }
        for (std::size_t group = size_.qps.size() / 2; group > 0; group /= 2) {
            const std::vector<QpNumber> qps(size_.qps.begin(), size_.qps.end());
            for (std::size_t first = 0; first < qps.size() && trials_ < kMostTrials; first += group) {
                cut.qps = size_.qps;
                for (std::size_t index = first; index < lesser(first + group, qps.size()); ++index) {
                    if (qps[index] != failure_.qp) {
                        cut.qps->erase(qps[index]);
                    }
                }
                if (cut.qps->size() < size_.qps.size()) {
                    accept(cut);
                }
            }
        }
    }

    const ReplayRequest& request_;
    Failure failure_;
    std::filesystem::path trial_;
    ProgressLine progress_;
    Cut best_;
    Size size_;
    u64 trials_ = 0;
};

}  // namespace

Outcome shrink_trace(const ReplayRequest& request) {
    const ProgressLine clock;
    const std::string& file = request.run.scenario.file;
    const OutputRequest& output = request.run.output;
    const TraceReader checked(file);
    OutputFolder folder(output.folder.value(), output.force, {InputFile::hash_only(file)});
    const std::filesystem::path small = folder.stage(kTraceFileName);
    const Failure failure = replay_apart(request, file);
    if (failure.signature.empty()) {
        throw InputError(
            fmt::format("{}: it replays with no divergence, so there is nothing to shrink. Give the --set, "
                        "--rtl or --microcode with which it fails",
                        file));
    }
    Shrinker shrinker(request, failure, small);
    const Size size = shrinker.run();

    Json json = result_header(Verdict::Pass);
    json["shrink"] = {{"failure", failure.signature},
                      {"records", size.records},
                      {"qps", size.qps.size()},
                      {"trials", shrinker.trials()}};
    folder.commit(json_text(json), clock.elapsed_seconds());
    return {Verdict::Pass,
            output.json
                ? json_text(json)
                : columns({{"Failure", failure.signature},
                           {"Small trace", (std::filesystem::path(*output.folder) / kTraceFileName).string()},
                           {"It has", fmt::format("{} of {}, after {}", counted(size.records, "record"),
                                                  counted(size.qps.size(), "QP"),
                                                  counted(shrinker.trials(), "trial"))}},
                          "<<")};
}

}  // namespace stormsim
