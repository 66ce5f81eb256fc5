#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "testbenches/cli/program.h"

namespace stormsim {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kHostile = "</script><img src=x onerror=alert(1)><!--{{script}}";
constexpr const char* kHostileAsText = "&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;&lt;!--{{script}}";

std::string between(const std::string& text, const std::string& start, const std::string& end) {
    const std::size_t from = text.find(start);
    return from == std::string::npos ? "" : text.substr(from, text.find(end, from + start.size()) - from);
}

/// A row of the numbers under a figure, which the page takes from the chart that it built.
std::string numbers(const std::string& series, const std::string& at, const std::string& value,
                    const std::string& remark = "") {
    return fmt::format("<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>", series, at, value, remark);
}

std::string four_digits(double value) { return fmt::format("{:.4g}", value); }

class Page : public ::testing::Test, protected Workspace {
  protected:
    Page() { write("short.json", R"({"workload": {"size": "2KiB", "messages": 100, "depth": 2}})"); }

    /// The document once its scripts have run.
    std::string loaded(const std::string& file) const {
        const Exit exit = shell(fmt::format(
            "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
            "--disable-component-update --disable-sync --user-data-dir=profile {} --dump-dom 'file://{}'",
            geteuid() == 0 ? "--no-sandbox" : "", (*this / file).string()));
        EXPECT_EQ(exit.code, 0) << exit.err;
        EXPECT_THAT(exit.out, HasSubstr(R"(<div id="errors"></div>)"));
        std::string main = between(exit.out, "<main>", "</main>");
        EXPECT_THAT(main, HasSubstr("<footer>"));
        return main;
    }

    /// As the previous release wrote it, with no distribution and no breakdown.
    void write_old_run(const std::string& folder, const std::string& rate, double goodput) const {
        write(folder + "/scenario.json",
              fmt::format(R"({{"version": 1, "link": {{"rate": "{}", "mtu": "1500B"}}}})", rate));
        const nlohmann::json node = {{"pcie", {{"utilization", goodput / 100}}}};
        write(folder + "/result.json", nlohmann::json{{"version", 1},
                                                      {"stormsim_version", "0.1.0"},
                                                      {"status", "pass"},
                                                      {"warnings", {kHostile}},
                                                      {"goodput_gbps", goodput},
                                                      {"latency_ns", {{"p50", 2500}}},
                                                      {"bottleneck", "link"},
                                                      {"nodes", {node}}}
                                           .dump());
    }

    /// Leaves a folder as if its command had been killed before its last run ended.
    void cut_short(const std::string& folder) const {
        ASSERT_EQ(shell(fmt::format("cd {} && rm result.json && sed -i '$d' stormsim.journal", folder)).code,
                  0);
    }
};

TEST_F(Page, DrawsASweepWithItsSpreadItsFailuresAndItsMissingRuns) {
    const std::string options = "short.json --set roce.ack_timeout=20us ";
    result("sweep " + options +
               "--vary workload.size=256..4KiB:x4 --vary link.loss=0,1,0.02 --seeds 2 -j 1 -o sweep",
           1);
    cut_short("sweep");
    const auto run = [&](const std::string& rest) {
        return result("run " + options + "--set workload.size=1KiB " + rest);
    };
    const double one = run("--set link.loss=0.02 --seed 1")["goodput_gbps"];
    const double two = run("--set link.loss=0.02 --seed 2")["goodput_gbps"];
    const nlohmann::json clean = run("--set link.loss=0 --seed 1");
    ASSERT_NE(one, two);
    ASSERT_EQ(stormsim("report sweep").out, "sweep/report.html\n");

    const std::string page = loaded("sweep/report.html");
    EXPECT_THAT(page, HasSubstr("is unfinished: 1 of its 18 runs have no result"));
    EXPECT_THAT(
        between(page, "<h3>Goodput", "</figure>"),
        AllOf(HasSubstr(numbers("0.02", "1KiB", four_digits((one + two) / 2),
                                four_digits(std::min(one, two)) + " to " + four_digits(std::max(one, two)))),
              HasSubstr(numbers("1", "1KiB", "–", "2 fail")), HasSubstr("1 missing</td>"),
              HasSubstr("workload.size, log scale")));
    EXPECT_THAT(
        between(page, "<h3>Median latency", "</figure>"),
        HasSubstr(numbers("0", "1KiB", four_digits(clean["latency_ns"]["p50"].get<double>() / 1000))));
    EXPECT_THAT(between(page, "<h3>Mean latency by stage", "</figure>"),
                HasSubstr(numbers("wire", "1KiB",
                                  four_digits(clean["latency_breakdown_ns"]["wire"].get<double>() / 1000))));
    EXPECT_THAT(
        between(page, "<h3>Latency distribution", "</figure>"),
        HasSubstr(numbers("1KiB", "p50", four_digits(clean["latency_ns"]["p50"].get<double>() / 1000))));
    EXPECT_THAT(between(page, "<header>", "</header>"),
                HasSubstr("roce.ack_timeout = 20us, workload.depth = 2, workload.messages = 100<"));
    EXPECT_THAT(between(page, "<h2>Bottleneck", "<h2>"), HasSubstr(R"(<td class="bad">2 fail</td>)"));
    EXPECT_THAT(between(page, "<h2>Failures", "</table>"), HasSubstr("retry_exceeded"));
}

TEST_F(Page, ComparesOldRunsListsARegressionAndKeepsNamesAsText) {
    write_old_run("slow", "10Gb/s", 9.25);
    write_old_run(std::string("x") + kHostile, "25Gb/s", 23.5);
    write("suite.json", nlohmann::json{{"cases",
                                        {{{"name", kHostile},
                                          {"scenario", "short.json"},
                                          {"rtl", "none"},
                                          {"seeds", 3},
                                          {"set", {{"link.loss", 1}}}}}}}
                            .dump());
    result("regress suite.json --keep 0 -o night", 1);
    cut_short("night");
    result(fmt::format("report slow 'x{}' night -o pages/all.html", kHostile));

    const std::string page = loaded("pages/all.html");
    const std::string hostile_folder = std::string("x") + kHostileAsText;
    EXPECT_THAT(page, AllOf(Not(HasSubstr("<img")), HasSubstr("No run that passed has latency_cdf")));
    EXPECT_THAT(
        between(page, "<h2>Parameters that differ", "<h2>"),
        AllOf(HasSubstr("<td>link.rate</td><td>10Gb/s</td><td>25Gb/s</td>"), Not(HasSubstr("link.mtu"))));
    EXPECT_THAT(between(page, "<h3>Goodput", "</figure>"),
                AllOf(HasSubstr(numbers("Goodput", "slow", "9.25")),
                      HasSubstr(numbers("Goodput", hostile_folder, "23.5"))));
    EXPECT_THAT(between(page, "<h3>Utilisation of node 0", "</figure>"),
                HasSubstr(numbers("slow", "pcie", "9.25")));
    EXPECT_THAT(between(page, "<h2>Warnings", "</table>"), HasSubstr(kHostileAsText));
    EXPECT_THAT(between(page, ">Regression<", "</article>"),
                AllOf(HasSubstr("the regression is unfinished"), HasSubstr("fail<b>2</b>"),
                      HasSubstr("missing<b>1</b>"),
                      HasSubstr(fmt::format("regress suite.json --case '{}' --seed ", kHostileAsText))));
}

TEST_F(Page, ListsTheHolesAndExclusionsOfCoverage) {
    nlohmann::json suite = nlohmann::json::parse(R"({"coverage": {"goals": {"protocol_events": "99%"}},
        "cases": [{"name": "short", "scenario": "short.json", "rtl": "none"}]})");
    suite["coverage"]["exclusions"].push_back(
        {{"kind", "protocol_events"}, {"name", "gap"}, {"reason", kHostile}});
    write("suite.json", suite.dump());
    result("regress suite.json --coverage -o night", 1);
    result("report night");
    EXPECT_THAT(
        between(loaded("night/report.html"), ">Coverage<", "</article>"),
        AllOf(HasSubstr("the goal for protocol_events is 99%"), HasSubstr("models/microcode/protection.cpp:"),
              HasSubstr("<code>if ("), HasSubstr("retry_exceeded"), HasSubstr(kHostileAsText)));
}

TEST_F(Page, IsOneFileThatKeepsTheLicenceOfItsLibraryAndIsTheSameEachTime) {
    write_old_run("run", "10Gb/s", 9.25);
    EXPECT_EQ(result("report run")["report"], "run/report.html");
    const std::string page = read("run/report.html");
    EXPECT_THAT(page, AllOf(HasSubstr("Released under the MIT License"), HasSubstr("default-src 'none'")));
    result("report run/");
    result("report run -o other");
    EXPECT_EQ(read("run/report.html"), page);
    EXPECT_EQ(read("other/report.html"), page);
}

TEST_F(Page, RefusesWhatItCannotDrawAndOverwritesOnlyReports) {
    write_old_run("run", "10Gb/s", 9.25);
    write("mine.html", "mine");
    write("none/notes.txt", "");
    write("cut/result.json", R"({"version": 1, "sta)");
    write("deep/result.json", std::string(100'000, '['));
    write("future/result.json", R"({"version": 2})");
    write("odd/result.json", R"({"version": 1, "status": 5, "nodes": []})");
    result("sweep short.json --vary workload.qps=1,2 -o huge");
    shell("sed -i 's/workload.qps=1,2/workload.qps=1..10001/' huge/stormsim.job.json");
    const std::pair<const char*, const char*> cases[] = {
        {"absent", "absent: there is no such folder"},
        {"short.json", "short.json: this is not a folder"},
        {"none", "none: the folder holds no result.json"},
        {"run cut", "cut/result.json: the file is damaged"},
        {"deep", "nested deeper than"},
        {"future", "version 2 is not supported"},
        {"odd", "odd: a result in this folder is damaged"},
        {"run ./run", "given twice"},
        {"huge", "10,001 runs, and the limit is 10,000"},
        {"run -o mine.html", "mine.html: this is not an earlier report"},
        {"run -o short.json", "cannot write the report"},
    };
    for (const auto& [arguments, message] : cases) {
        const Exit exit = stormsim(fmt::format("report {}", arguments));
        EXPECT_EQ(exit.code, 2) << arguments;
        EXPECT_THAT(exit.err, HasSubstr(message));
    }
    EXPECT_EQ(read("mine.html"), "mine");
    EXPECT_FALSE(std::filesystem::exists(*this / "run/report.html"));
    result("report run -o mine.html --force");
    EXPECT_THAT(read("mine.html"), HasSubstr("<!DOCTYPE html>"));
}

}  // namespace
}  // namespace stormsim
