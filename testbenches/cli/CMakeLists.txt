stormsim_library(cli UNITY COLD
    SOURCES checking_commands.cpp command_line.cpp exec_command.cpp main.cpp regress_commands.cpp report_commands.cpp
            rtl_commands.cpp run_commands.cpp sweep_commands.cpp trace_commands.cpp
    USES CLI11::CLI11 stormsim_capture stormsim_correlate stormsim_exec stormsim_mutate stormsim_page stormsim_regress stormsim_replay stormsim_run
         stormsim_sweep)
target_link_libraries(stormsim_cli PRIVATE PkgConfig::systemc)

# Optimised copies of templates must come before those of the COLD libraries.
set(optimised trace tap bridge)
list(TRANSFORM optimised REPLACE "(.+)" "$<TARGET_OBJECTS:stormsim_\\1>")
add_executable(stormsim ${hot_objects} ${optimised})
target_link_libraries(stormsim PRIVATE stormsim_cli)
set_target_properties(stormsim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The bundled RTL at its default sizes comes ready built, so that it needs neither Verilator nor a compiler.
set(plugin_dir ${PROJECT_BINARY_DIR}/lib/stormsim)
add_custom_command(OUTPUT plugins.stamp
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${plugin_dir}
    COMMAND stormsim rtl build --rtl all,handlers --cache-dir ${STORMSIM_RTL_CACHE} --copy-to ${plugin_dir} >plugins.log
    COMMAND ${CMAKE_COMMAND} -E touch plugins.stamp
    DEPENDS stormsim
    COMMENT "Building the RTL plug-ins")
add_custom_target(plugins ALL DEPENDS plugins.stamp)
if(NOT STORMSIM_COMMAND_TESTS)
    set_target_properties(stormsim plugins PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(BUILD_TESTING)
    # For tests that run the program as a user would.
    stormsim_library(program COLD SOURCES program.cpp USES stormsim_scenario)
    target_compile_definitions(stormsim_program PUBLIC STORMSIM_PROGRAM="$<TARGET_FILE:stormsim>"
                               $<$<BOOL:${STORMSIM_SANITIZE}>:STORMSIM_SANITIZED>)
    add_dependencies(stormsim_program stormsim)
endif()
stormsim_test(cli UNITY SOURCES accuracy_test.cpp cli_test.cpp context_cache_rtl_test.cpp crc_rtl_test.cpp doorbell_rtl_test.cpp
            hmc_cost_test.cpp hmc_rtl_test.cpp mutate_test.cpp own_rtl_test.cpp published_test.cpp storm_rtl_test.cpp
    USES stormsim_bridge_testing stormsim_program)
stormsim_test(files UNITY SOURCES failed_writes_test.cpp limits_test.cpp saved_files_test.cpp USES stormsim_program)
