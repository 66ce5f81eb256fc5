add_executable(stormsim
    arguments.cpp calibrate_command.cpp forked_job.cpp main.cpp progress_line.cpp rtl_blocks.cpp
    run_command.cpp training.cpp)
target_link_libraries(stormsim PRIVATE
    stormsim_report stormsim_system stormsim_bridge CLI11::CLI11 PkgConfig::systemc)
set_target_properties(stormsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
stormsim_own_code(stormsim)
# CLI11 takes three times as long to compile with optimisation.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

stormsim_test(cli SOURCES accuracy_test.cpp cli_test.cpp program.cpp
    USES stormsim_bridge_testing stormsim_scenario)
if(BUILD_TESTING)
    target_compile_definitions(cli_test PRIVATE STORMSIM_PROGRAM="$<TARGET_FILE:stormsim>")
    add_dependencies(cli_test stormsim)
endif()
