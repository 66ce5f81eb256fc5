stormsim_library(report UNITY COLD
    SOURCES breakdown_table.cpp calibration_report.cpp earlier_outputs.cpp format.cpp output_folder.cpp
            parameter_list.cpp report.cpp result_json.cpp statistics.cpp summary.cpp workload_figures.cpp
    USES stormsim_bridge stormsim_scenario stormsim_system_config)
target_compile_definitions(stormsim_report PRIVATE STORMSIM_VERSION="${PROJECT_VERSION}")

stormsim_test(report UNITY SOURCES docs_test.cpp report_test.cpp USES stormsim_report)
