stormsim_library(storm_cost
    SOURCES cost_file.cpp cost_table.cpp model_core.cpp
    USES stormsim_catalogue stormsim_microcode fmt::fmt)
target_link_libraries(stormsim_storm_cost PRIVATE nlohmann_json::nlohmann_json stormsim_io)
stormsim_embed(stormsim_storm_cost built_in_cost_file
    "${PROJECT_SOURCE_DIR}/vectors/calibration/storm_costs.json")
stormsim_test(storm_cost SOURCES cost_table_test.cpp USES stormsim_storm_cost)
