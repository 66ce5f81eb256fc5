#include "testbenches/mutate/campaign.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "testbenches/report/format.h"
#include "testbenches/report/json_text.h"

namespace stormsim {
namespace {

const char* fate_name(const Trial& trial) {
    constexpr const char* kNames[] = {"untried", "caught", "survived", "error", "not_compiled"};
    return trial.fate == Fate::Survived && !trial.equivalence.empty() ? "equivalent"
                                                                      : kNames[raw(trial.fate)];
}

struct Score {
    u64 possible = 0;
    u64 mutants = 0;  ///< That compiled
    std::map<std::string, u64> by_fate;

    /// Of one subject, or of all.
    explicit Score(const Campaign& campaign, const Subject* only = nullptr) {
        for (const Subject& subject : campaign.subjects) {
            possible += only == nullptr || only == &subject ? subject.mutants.size() : 0;
        }
        for (const Trial& trial : campaign.results.trials) {
            if (only == nullptr || only == trial.subject) {
                ++by_fate[fate_name(trial)];
                mutants += trial.fate != Fate::NotCompiled ? 1 : 0;
            }
        }
    }

    [[nodiscard]] u64 operator[](const std::string& fate) const {
        return by_fate.contains(fate) ? by_fate.at(fate) : 0;
    }
    [[nodiscard]] u64 catchable() const { return mutants - (*this)["equivalent"]; }
};

constexpr const char* kCountedFates[] = {"caught", "equivalent", "survived", "error", "not_compiled"};

double ratio(u64 part, u64 whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

/// Rounded down, so that a share below the goal never reads as the goal.
std::string percent(u64 part, u64 whole) {
    return whole > 0 ? fmt::format("{}.{}%", 100 * part / whole, 1000 * part / whole % 10) : "-";
}

std::pair<Verdict, std::vector<std::string>> judge_campaign(const Campaign& campaign) {
    if (campaign.results.unmutated != Verdict::Pass) {
        return {campaign.results.unmutated, campaign.results.failures};
    }
    Verdict verdict = Verdict::Pass;
    std::vector<std::string> failures;
    for (const Trial& trial : campaign.results.trials) {
        if (trial.fate == Fate::Caught && !trial.equivalence.empty()) {
            verdict = Verdict::Fail;
            failures.push_back(fmt::format("mutant {} is listed as equivalent, but `{}` catches it",
                                           trial.mutant->name.id(), trial.stimulus));
        }
    }
    for (const Subject& subject : campaign.subjects) {
        if (Score(campaign, &subject).mutants == 0) {
            verdict = Verdict::Fail;
            failures.push_back(fmt::format("{} has no mutant that compiles", subject.name));
        }
    }
    const Score score(campaign);
    if (score.catchable() > 0 && ratio(score["caught"], score.catchable()) < campaign.goal) {
        const bool errors_decide =
            ratio(score["caught"] + score["error"], score.catchable()) >= campaign.goal;
        verdict = errors_decide && verdict != Verdict::Fail ? Verdict::Error : Verdict::Fail;
        failures.push_back(
            fmt::format("{} of the mutants that are not equivalent were caught, and the goal is {:g}%{}",
                        percent(score["caught"], score.catchable()), 100 * campaign.goal,
                        errors_decide ? "; errors kept some from being judged" : ""));
    }
    return {verdict, failures};
}

Json score_json(const Score& score) {
    Json json = {{"possible", score.possible}, {"mutants", score.mutants}};
    for (const char* fate : kCountedFates) {
        json[fate] = score[fate];
    }
    json["raw_share"] = score.mutants > 0 ? Json(ratio(score["caught"], score.mutants)) : Json();
    json["adjusted_share"] = score.catchable() > 0 ? Json(ratio(score["caught"], score.catchable())) : Json();
    return json;
}

Json trials_json(const std::vector<Trial>& trials) {
    Json list = Json::array();
    for (const Trial& trial : trials) {
        const Mutant& mutant = *trial.mutant;
        const MutantName& name = mutant.name;
        Json json = {{"id", name.id()},
                     {"block", name.block},
                     {"file", name.file},
                     {"from", name.from},
                     {"to", name.to},
                     {"occurrence", name.occurrence},
                     {"kind", name_of(mutant.kind)}};
        json[mutant.line != 0 ? "line" : "address"] = mutant.line != 0 ? mutant.line : mutant.address;
        json["fate"] = fate_name(trial);
        for (const auto& [key, text] : {std::pair("stimulus", trial.stimulus),
                                        {"finding", trial.finding},
                                        {"reason", trial.equivalence}}) {
            if (!text.empty()) {
                json[key] = text;
            }
        }
        list.push_back(json);
    }
    return list;
}

std::string trial_text(const Trial& trial) {
    const MutantName& name = trial.mutant->name;
    std::string text = fmt::format(
        "  {}  {}, {}{}\n    - {}\n    + {}\n", name.id(), name.block, trial.mutant->place(),
        name.occurrence > 1 ? fmt::format(", occurrence {}", name.occurrence) : "", name.from, name.to);
    if (!trial.stimulus.empty()) {
        return text + fmt::format("    `{}`: {}\n", trial.stimulus, trial.finding);
    }
    return trial.equivalence.empty() ? text : text + fmt::format("    {}\n", trial.equivalence);
}

std::string trials_text(const Campaign& campaign, std::string_view fate, const char* title) {
    std::string text;
    for (const Trial& trial : campaign.results.trials) {
        text += fate_name(trial) == fate ? trial_text(trial) : "";
    }
    return text.empty() ? text : fmt::format("{}\n{}\n", title, text);
}

std::string catchers_table(const Campaign& campaign) {
    std::vector<Row> rows;
    for (const Subject& subject : campaign.subjects) {
        std::map<std::string, u64> catches;
        for (const Trial& trial : campaign.results.trials) {
            if (trial.subject == &subject && trial.fate == Fate::Caught) {
                ++catches[trial.stimulus];
            }
        }
        for (const auto& [stimulus, count] : catches) {
            rows.push_back({subject.name, with_commas(count), stimulus});
        }
    }
    return rows.empty() ? "" : "Caught by\n" + columns(rows, "<><") + '\n';
}

Row score_row(const std::string& title, const Score& score) {
    Row row = {title, with_commas(score.possible), with_commas(score.mutants)};
    for (const char* fate : kCountedFates) {
        row.push_back(with_commas(score[fate]));
    }
    row.insert(row.end(),
               {percent(score["caught"], score.mutants), percent(score["caught"], score.catchable())});
    return row;
}

}  // namespace

Verdict Campaign::verdict() const { return judge_campaign(*this).first; }

std::string Campaign::json() const {
    Json json = result_header(verdict());
    json["failures"] = judge_campaign(*this).second;
    json["warnings"] = results.warnings;
    json["seed"] = seed;
    json["goal"] = goal;
    json["counts"] = score_json(Score(*this));
    for (const Subject& subject : subjects) {
        json["blocks"][subject.name] = score_json(Score(*this, &subject));
        json["input_sha256"][subject.name] = subject.hash();
    }
    json["mutants"] = trials_json(results.trials);
    return json_text(json);
}

std::string Campaign::summary() const {
    std::string text;
    if (results.unmutated == Verdict::Pass) {
        std::vector<Row> rows = {{"Block", "possible", "mutants", "caught", "equivalent", "survived", "error",
                                  "not compiled", "raw", "adjusted"}};
        for (const Subject& subject : subjects) {
            rows.push_back(score_row(subject.name, Score(*this, &subject)));
        }
        const Score score(*this);
        rows.push_back(score_row("All", score));
        constexpr std::size_t kMostShownInFull = 10;
        text =
            (results.trials.size() <= kMostShownInFull
                 ? trials_text(*this, "caught", "Caught") + trials_text(*this, "not_compiled", "Not compiled")
                 : catchers_table(*this)) +
            trials_text(*this, "equivalent", "Listed as equivalent") +
            trials_text(*this, "error", "Not judged") +
            trials_text(*this, "survived", "Survivors; --only ID runs one again") +
            columns(rows, "<>>>>>>>>>") +
            fmt::format(
                "\nCaught {} of {}: {} of all, and {} of those not listed as equivalent. The goal is "
                "{:g}%.\n",
                with_commas(score["caught"]), counted(score.mutants, "mutant"),
                percent(score["caught"], score.mutants), percent(score["caught"], score.catchable()),
                100 * goal);
    }
    for (const std::string& warning : results.warnings) {
        text += fmt::format("warning: {}\n", warning);
    }
    for (const std::string& failure : judge_campaign(*this).second) {
        text += fmt::format("failure: {}\n", failure);
    }
    return text + fmt::format("status: {}\n", name_of(verdict()));
}

std::string Campaign::list_json() const {
    return json_text({{"version", kResultVersion},
                      {"seed", seed},
                      {"warnings", results.warnings},
                      {"mutants", trials_json(results.trials)}});
}

std::string Campaign::list() const {
    std::string text = trials_text(*this, "untried", "Mutants");
    for (const std::string& warning : results.warnings) {
        text += fmt::format("warning: {}\n", warning);
    }
    return text;
}

}  // namespace stormsim
