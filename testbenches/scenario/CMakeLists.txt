stormsim_library(scenario UNITY COLD
    SOURCES input_file.cpp json_entries.cpp parameter_text.cpp parameters.cpp quantity.cpp
            resolved_json.cpp scenario.cpp text.cpp
    USES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::crypto)

stormsim_test(scenario UNITY SOURCES quantity_test.cpp scenario_test.cpp USES stormsim_scenario)
