stormsim_library(bridge_testing SOURCES planted_bugs.cpp program.cpp USES stormsim_exercise)
target_compile_options(stormsim_bridge_testing PRIVATE -O0)
# The generated sources that these need belong to the bridge's directory.
add_dependencies(stormsim_bridge_testing stormsim_bridge)

stormsim_image(memory_microcode ../image/start.S ../image/memory.cpp memory_microcode.S)
stormsim_embed(stormsim_bridge_testing memory_microcode_file ${CMAKE_CURRENT_BINARY_DIR}/memory_microcode.elf)

add_test(NAME ImageBuild.RefusesMutableGlobals
    COMMAND ${STORMSIM_RISCV_CXX} ${image_link_flags} ${CMAKE_CURRENT_SOURCE_DIR}/mutable_global.S -o mutable.elf)
set_tests_properties(ImageBuild.RefusesMutableGlobals PROPERTIES PASS_REGULAR_EXPRESSION "has mutable globals")
