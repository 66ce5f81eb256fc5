stormsim_library(bridge_testing SOURCES planted_bugs.cpp program.cpp USES stormsim_bridge)
target_compile_options(stormsim_bridge_testing PRIVATE -O0)
# The generated sources that these need belong to the bridge's directory.
add_dependencies(stormsim_bridge_testing stormsim_bridge)

stormsim_image(encodings encodings.S)
stormsim_embed(stormsim_bridge_testing encodings_file ${CMAKE_CURRENT_BINARY_DIR}/encodings.elf)
stormsim_image(memory_microcode ../image/start.S ../image/memory.cpp memory_microcode.S)
stormsim_embed(stormsim_bridge_testing memory_microcode_file ${CMAKE_CURRENT_BINARY_DIR}/memory_microcode.elf)

add_test(NAME ImageBuild.RefusesMutableGlobals
    COMMAND ${STORMSIM_RISCV_CXX} ${image_link_flags} ${CMAKE_CURRENT_SOURCE_DIR}/mutable_global.S -o mutable.elf)
set_tests_properties(ImageBuild.RefusesMutableGlobals PROPERTIES PASS_REGULAR_EXPRESSION "has mutable globals")

# A second storm, from a copy of the source in which stores to a section's first row are not written back.
set(original ${CMAKE_CURRENT_SOURCE_DIR}/../rtl/storm_section.sv)
set(patched ${CMAKE_CURRENT_BINARY_DIR}/storm_section.sv)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
file(READ ${original} text)
string(REGEX REPLACE "(dirty_q\\[(index_i[^\n]*)\\] <= )1'b1" "\\1\\2 != '0" text "${text}")
file(GENERATE OUTPUT ${patched} CONTENT "${text}")
list(TRANSFORM rtl_sources REPLACE ".*/storm_section.sv" ${patched})
stormsim_verilate(stormsim_bridge_testing Vstorm_with_bug SOURCES ${rtl_sources})
