#include "testbenches/report/parameter_list.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "models/io/text.h"
#include "testbenches/report/json_text.h"
#include "testbenches/scenario/parameters.h"

namespace stormsim {
namespace {

std::vector<Parameter> starting_with(std::string_view prefix) {
    std::vector<Parameter> found;
    for (const Parameter& parameter : parameters()) {
        if (parameter.key.starts_with(prefix)) {
            found.push_back(parameter);
        }
    }
    if (found.empty()) {
        throw InputError(fmt::format("params: no key starts with {}; the nearest is \"{}\"",
                                     in_quotes(prefix), nearest_key(prefix, keys_and_groups())));
    }
    return found;
}

}  // namespace

std::string parameter_list(std::string_view prefix) {
    std::string text;
    for (const Parameter& parameter : starting_with(prefix)) {
        text += fmt::format("{}{} = {}\n    {}\n    unit: {}; range: {}{}\n    source: {}\n",
                            text.empty() ? "" : "\n", parameter.key, parameter.format(parameter.initial),
                            parameter.meaning, parameter.unit(), parameter.range(),
                            parameter.per_node ? "; per node" : "", parameter.source);
    }
    return text;
}

std::string parameter_list_json(std::string_view prefix) {
    Json json = {{"version", kResultVersion}};
    for (const Parameter& parameter : starting_with(prefix)) {
        json["parameters"].push_back({{"key", parameter.key},
                                      {"unit", parameter.unit()},
                                      {"default", parameter.format(parameter.initial)},
                                      {"range", parameter.range()},
                                      {"per_node", parameter.per_node},
                                      {"meaning", parameter.meaning},
                                      {"source", parameter.source}});
    }
    return json_text(json);
}

}  // namespace stormsim
