// junit.xml, in the elements and attributes that both Jenkins and GitLab read.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "testbenches/regress/tally.h"

namespace stormsim {
namespace {

/// Text for an element or an attribute. What XML 1.0 cannot carry becomes the replacement character.
std::string xml_text(const std::string& bytes) {
    const std::string valid = Json::parse(json_text(bytes));
    std::string text;
    for (std::size_t at = 0; at < valid.size(); ++at) {
        const char letter = valid[at];
        if (std::string_view("&<>\"\t\n\r").find(letter) != std::string_view::npos) {
            text += fmt::format("&#{};", int{letter});
        } else if (static_cast<u8>(letter) < ' ') {
            text += "\ufffd";
        } else if (valid.compare(at, 3, "\xef\xbf\xbe") == 0 || valid.compare(at, 3, "\xef\xbf\xbf") == 0) {
            text += "\ufffd";
            at += 2;
        } else {
            text += letter;
        }
    }
    return text;
}

std::string xml_failure(const char* type, const std::string& message, const std::string& text) {
    const char* element = std::string_view(type) == name_of(Verdict::Error) ? "error" : "failure";
    return fmt::format("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n", element, type,
                       xml_text(message), xml_text(text));
}

/// The names are XML already.
std::string xml_case(const std::string& class_name, const std::string& name, double seconds,
                     const std::string& failure) {
    return fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\"{}\n", class_name, name,
                       seconds, failure.empty() ? "/>" : ">\n" + failure + "    </testcase>");
}

std::string xml_totals(const std::string& name, const RunCounts& counts, double seconds) {
    return fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}" time="{:.3f}")", name, counts.runs,
                       counts.fail + counts.hang + counts.missing, counts.error, seconds);
}

std::string xml_suite(const std::string& name, const RunCounts& counts, double seconds,
                      const std::string& cases) {
    return fmt::format("  <testsuite {} skipped=\"0\">\n{}  </testsuite>\n",
                       xml_totals(name, counts, seconds), cases);
}

std::string failure_of_run(const SuiteTally& tally, u64 run) {
    const std::optional<Verdict> verdict = tally.verdict_of(run);
    if (verdict == Verdict::Pass) {
        return "";
    }
    if (!verdict) {
        static const std::string kMissing = xml_failure("missing", "this run has no result", "");
        return kMissing;
    }
    const CaseRecord& record = tally.failure(run);
    std::string text = fmt::format("Signature: {}\nReproduce: {}\n", record.signature, record.command);
    text += record.folder.empty() ? "" : fmt::format("Files: {}\n", record.folder);
    text += record.remark.empty() ? "" : fmt::format("Note: {}\n", record.remark);
    return xml_failure(name_of(*verdict), record.message, text + '\n' + record.details);
}

}  // namespace

std::string junit_xml(const SuiteTally& tally) {
    const std::string suite = xml_text(tally.plan().suite.empty() ? "stormsim" : tally.plan().suite);
    const std::string title = tally.plan().suite.empty() ? suite : xml_text(tally.title());
    std::string suites;
    double all_seconds = 0;
    for (const PlannedCase& each : tally.plan().cases) {
        const PlannedCase escaped{
            .name = xml_text(each.name), .first_seed = each.first_seed, .first_run = each.first_run};
        const std::string class_name = suite + '.' + escaped.name;
        std::string cases;
        double seconds = 0;
        for (const u64 run : tally.runs_of(each)) {
            cases += xml_case(class_name, escaped.name_of_run(run), tally.wall_seconds_of(run),
                              failure_of_run(tally, run));
            seconds += tally.wall_seconds_of(run);
        }
        suites += cases.empty() ? "" : xml_suite(class_name, tally.counts(each), seconds, cases);
        all_seconds += seconds;
    }

    const std::vector<std::string> problems = tally.problems();
    std::string cases;
    for (const std::string& problem : problems) {
        cases += xml_case(suite, xml_text(problem), 0, xml_failure("incomplete", problem, problem));
    }
    suites +=
        cases.empty() ? "" : xml_suite(title, {.runs = problems.size(), .fail = problems.size()}, 0, cases);
    RunCounts all = tally.counts();
    all.runs += problems.size();
    all.fail += problems.size();
    return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n{}</testsuites>\n",
                       xml_totals(title, all, all_seconds), suites);
}

}  // namespace stormsim
