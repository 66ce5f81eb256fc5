add_executable(layout_generator layout_generator.cpp)
target_link_libraries(layout_generator PRIVATE stormsim_catalogue fmt::fmt)
stormsim_own_code(layout_generator)

set(layout_package ${CMAKE_CURRENT_BINARY_DIR}/storm_layout_pkg.sv)
set(linker_symbols ${CMAKE_CURRENT_BINARY_DIR}/storm_symbols.ld)
add_custom_command(OUTPUT ${layout_package} ${linker_symbols}
    COMMAND layout_generator ${layout_package} ${linker_symbols}
    DEPENDS layout_generator
    VERBATIM)

include(image/image.cmake)
include(verilate.cmake)

get_target_property(microcode_dir stormsim_microcode SOURCE_DIR)
get_target_property(microcode_sources stormsim_microcode SOURCES)
list(FILTER microcode_sources EXCLUDE REGEX "\\.h$")
# As one file, so that a handler can be compiled with all that it calls.
list(TRANSFORM microcode_sources REPLACE "(.+)" "#include \"${microcode_dir}/\\1\"")
list(JOIN microcode_sources "\n" microcode_includes)
file(CONFIGURE OUTPUT all_handlers.cpp CONTENT "${microcode_includes}\n")
stormsim_image(microcode image/start.S image/memory.cpp ${CMAKE_CURRENT_BINARY_DIR}/all_handlers.cpp)

set(rtl_sources
    storm_pkg.sv storm_decoder.sv storm_register_file.sv storm_alu.sv storm_multiplier.sv storm_divider.sv
    storm_load_store.sv storm_core.sv storm_image.sv storm_buffer.sv storm_inbox.sv storm_section.sv
    storm_outbox.sv storm_stack.sv storm_address_map.sv storm.sv storm_bench.sv)
list(TRANSFORM rtl_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/rtl/)
list(PREPEND rtl_sources ${layout_package})

add_custom_target(lint_rtl
    COMMAND ${VERILATOR_BIN} --lint-only -Wall --assert --top-module storm_bench ${rtl_sources}
    DEPENDS ${rtl_sources}
    VERBATIM)

stormsim_library(bridge
    SOURCES bridge.cpp microcode_image.cpp scoreboard.cpp storm_rtl.cpp
    USES stormsim_storm_cost)
target_link_libraries(stormsim_bridge PRIVATE PkgConfig::isal)
stormsim_embed(stormsim_bridge built_in_microcode_file ${CMAKE_CURRENT_BINARY_DIR}/microcode.elf)
stormsim_embed(stormsim_bridge layout_package_file ${layout_package})
stormsim_verilate(stormsim_bridge Vstorm SOURCES ${rtl_sources})
stormsim_verilate(stormsim_bridge Vstorm_traced SOURCES ${rtl_sources} FLAGS --trace-fst --trace-structs)

if(BUILD_TESTING)
    add_subdirectory(testing)
endif()
stormsim_test(bridge UNITY
    SOURCES bridge_test.cpp core_test.cpp shell_test.cpp
    USES stormsim_bridge_testing stormsim_verilator)
