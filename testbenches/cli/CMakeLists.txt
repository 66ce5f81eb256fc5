stormsim_library(cli UNITY COLD
    SOURCES command_line.cpp main.cpp regress_commands.cpp report_commands.cpp
            run_commands.cpp sweep_commands.cpp trace_commands.cpp
    USES CLI11::CLI11 stormsim_page stormsim_regress stormsim_replay stormsim_run stormsim_sweep)
target_link_libraries(stormsim_cli PRIVATE PkgConfig::systemc)

# Of a template that several objects instantiate, the linker keeps the first copy. That must be an optimised one.
set(optimised soc kernel storm_cost microcode cache wire driver host workload system profile trace tap)
list(TRANSFORM optimised REPLACE "(.+)" "$<TARGET_OBJECTS:stormsim_\\1>")
add_executable(stormsim ${optimised})
target_link_libraries(stormsim PRIVATE stormsim_cli)
set_target_properties(stormsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(BUILD_TESTING)
    # For tests that run the program as a user would.
    stormsim_library(program COLD SOURCES program.cpp USES stormsim_scenario)
    target_compile_definitions(stormsim_program PUBLIC STORMSIM_PROGRAM="$<TARGET_FILE:stormsim>")
    add_dependencies(stormsim_program stormsim)
endif()
stormsim_test(cli UNITY SOURCES accuracy_test.cpp cli_test.cpp USES stormsim_bridge_testing stormsim_program)
