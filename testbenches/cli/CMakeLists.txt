# One file for the compiler, without optimisation, because CLI11 is slow to parse and slower to optimise.
add_executable(stormsim
    command_line.cpp
    main.cpp
    regress_commands.cpp
    report_commands.cpp
    run_commands.cpp
    sweep_commands.cpp
    trace_commands.cpp)
target_link_libraries(stormsim PRIVATE
    CLI11::CLI11
    PkgConfig::systemc
    stormsim_page
    stormsim_regress
    stormsim_replay
    stormsim_run
    stormsim_sweep)
set_target_properties(stormsim PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
stormsim_own_code(stormsim)
target_compile_options(stormsim PRIVATE -O0)

if(BUILD_TESTING)
    # For tests that run the program as a user would.
    stormsim_library(program COLD SOURCES program.cpp USES stormsim_scenario)
    target_compile_definitions(stormsim_program PUBLIC STORMSIM_PROGRAM="$<TARGET_FILE:stormsim>")
    add_dependencies(stormsim_program stormsim)
endif()
stormsim_test(cli UNITY SOURCES accuracy_test.cpp cli_test.cpp USES stormsim_bridge_testing stormsim_program)
