stormsim_library(report
    SOURCES calibration_report.cpp format.cpp output_folder.cpp parameter_list.cpp report.cpp
            result_json.cpp statistics.cpp summary.cpp
    USES stormsim_bridge stormsim_scenario)
target_compile_options(stormsim_report PRIVATE -Og)
set_source_files_properties(report.cpp PROPERTIES COMPILE_DEFINITIONS STORMSIM_VERSION="${PROJECT_VERSION}")

stormsim_test(report SOURCES docs_test.cpp report_test.cpp USES stormsim_report)
