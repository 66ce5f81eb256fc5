stormsim_library(packages COLD SOURCES plugin/packages.cpp USES stormsim_catalogue stormsim_io)
add_executable(symbols_generator image/symbols_generator.cpp)
target_link_libraries(symbols_generator PRIVATE stormsim_packages)
stormsim_own_code(symbols_generator)

set(linker_symbols ${CMAKE_CURRENT_BINARY_DIR}/storm_symbols.ld)
add_custom_command(OUTPUT ${linker_symbols} COMMAND symbols_generator ${linker_symbols} DEPENDS symbols_generator VERBATIM)

include(image/image.cmake)

get_target_property(microcode_sources stormsim_microcode SOURCES)
list(FILTER microcode_sources EXCLUDE REGEX "\\.h$")
# As one file, so that a handler can be compiled with all that it calls.
list(TRANSFORM microcode_sources REPLACE "(.+)" "#include \"models/microcode/\\1\"")
list(JOIN microcode_sources "\n" microcode_includes)
file(CONFIGURE OUTPUT all_handlers.cpp CONTENT "${microcode_includes}\n")
set(image_sources image/start.S image/memory.cpp ${CMAKE_CURRENT_BINARY_DIR}/all_handlers.cpp)
stormsim_image(microcode ${image_sources})
stormsim_image(microcode_rv32im ISA rv32im ${image_sources})

file(GLOB bundled CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} rtl/*/*.sv rtl/*/manifest.json)
list(APPEND bundled plugin/abi.h plugin/glue.cpp.in image/start.S image/storm.ld)
add_custom_command(OUTPUT bundled_files.cpp
    COMMAND ${CMAKE_COMMAND} -Droot=${CMAKE_CURRENT_SOURCE_DIR} "-Dfiles=${bundled}" -Doutput=bundled_files.cpp
            -Dfunction=bundled_files -P ${CMAKE_CURRENT_SOURCE_DIR}/plugin/bundle.cmake
    DEPENDS ${bundled} plugin/bundle.cmake
    VERBATIM)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/bundled_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

stormsim_library(interfaces COLD SOURCES interfaces.cpp
    USES stormsim_cache stormsim_catalogue stormsim_doorbell stormsim_wire)

stormsim_library(plugin UNITY COLD
    SOURCES choice.cpp plugin/cache.cpp plugin/design.cpp plugin/manifest.cpp plugin/manifest_copy.cpp
            plugin/port_list.cpp plugin/recipe.cpp plugin/settings.cpp plugin/surroundings.cpp
            plugin/toolchain.cpp plugin/wiring.cpp
            ${CMAKE_CURRENT_BINARY_DIR}/bundled_files.cpp
    USES stormsim_interfaces stormsim_packages ${CMAKE_DL_LIBS})

stormsim_library(bridge UNITY
    SOURCES block_boundary.cpp bridge.cpp bridged_core.cpp channel_ends.cpp microcode_image.cpp mismatch.cpp
            reset_journal.cpp rtl_instance.cpp scoreboard.cpp storm_rtl.cpp
    USES stormsim_plugin stormsim_storm_cost)
if(NOT STORMSIM_SANITIZE)
    target_compile_options(stormsim_bridge PRIVATE $<$<CONFIG:Release>:-O2>)
endif()
target_link_libraries(stormsim_bridge PRIVATE PkgConfig::isal)
stormsim_embed(stormsim_bridge built_in_microcode_file ${CMAKE_CURRENT_BINARY_DIR}/microcode.elf)
stormsim_embed(stormsim_bridge rv32im_microcode_file ${CMAKE_CURRENT_BINARY_DIR}/microcode_rv32im.elf)

# For users who link handlers of their own.
stormsim_library(image_kit COLD SOURCES image_kit.cpp USES stormsim_bridge)
add_custom_command(OUTPUT handlers.o
    COMMAND ${STORMSIM_RISCV_CXX} -march=rv32im -mabi=ilp32 -nostdlib -r microcode.memory.cpp.o
            microcode.all_handlers.cpp.o -lgcc -o handlers.o
    DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/microcode.elf
    VERBATIM)
stormsim_embed(stormsim_image_kit handlers_object_file ${CMAKE_CURRENT_BINARY_DIR}/handlers.o)

stormsim_library(exercise UNITY COLD
    SOURCES exercise/context_cache.cpp exercise/crc.cpp exercise/doorbell.cpp exercise/exercise.cpp exercise/hmc.cpp
            exercise/handler_requests.cpp exercise/storm.cpp exercise/storm_assembler.cpp exercise/storm_program.cpp
    USES stormsim_bridge)
stormsim_image(encodings exercise/storm_encodings.S)
stormsim_embed(stormsim_exercise encodings_file ${CMAKE_CURRENT_BINARY_DIR}/encodings.elf)

add_subdirectory(search)
if(BUILD_TESTING)
    add_subdirectory(testing)
endif()
stormsim_test(bridge UNITY SOURCES bridge_test.cpp core_test.cpp plugin/plugin_test.cpp qemu_test.cpp shell_test.cpp
    USES stormsim_bridge_testing)
