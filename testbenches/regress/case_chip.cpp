#include "testbenches/regress/case_chip.h"

#include "testbenches/run/run.h"
#include "testbenches/scenario/scenario.h"
#include "testbenches/script/random_settings.h"
#include "testbenches/trace/reader.h"

namespace stormsim {

std::vector<std::string> assignments_of(const SuiteCase& each) {
    std::vector<std::string> assignments;
    for (const Setting& setting : each.settings) {
        assignments.push_back(setting.key + '=' + setting.value);
    }
    return assignments;
}

DrawnValues drawn_by(const SuiteCase& each, u64 seed) {
    if (each.kind == CaseKind::Random) {
        return script::drawn_settings(each.constraints, seed).values;
    }
    if (each.kind != CaseKind::Exercise || !each.constraints.vary_chip) {
        return {};
    }
    Constraints constraints = each.constraints;
    for (const Setting& setting : each.settings) {
        constraints.parameters[setting.key] = {setting.value};
    }
    DrawnValues drawn = script::drawn_for_rtl(constraints, seed);
    std::erase_if(drawn, [&](const auto& value) { return constraints.parameters.contains(value.first); });
    return drawn;
}

SystemConfig chips_of(const SuiteCase& each, const DrawnValues& drawn) {
    if (each.kind == CaseKind::Scenario || each.kind == CaseKind::Script) {
        return read_scenario({each.file, assignments_of(each)}).config();
    }
    std::vector<std::pair<std::string, std::string>> values(drawn.begin(), drawn.end());
    if (each.kind == CaseKind::Trace) {
        values = TraceReader(each.file).header().parameters;
    }
    std::vector<Entry> entries;
    for (const auto& [key, text] : values) {
        entries.push_back(
            {.key = key, .text = text, .place = each.has_file() ? each.file.string() + ":1" : each.place});
    }
    Scenario scenario;
    scenario.apply(entries, each.file.parent_path());
    scenario.set(assignments_of(each));
    return scenario.config();
}

}  // namespace stormsim
