stormsim_library(scenario
    SOURCES input_file.cpp json_entries.cpp parameter_text.cpp parameters.cpp quantity.cpp
            resolved_json.cpp scenario.cpp text.cpp
    USES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::crypto)
# Reading a scenario takes no time worth saving, and its templates are slow to optimise.
target_compile_options(stormsim_scenario PRIVATE -Og)

stormsim_test(scenario SOURCES quantity_test.cpp scenario_test.cpp USES stormsim_scenario)
