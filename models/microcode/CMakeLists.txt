# rtl_bridge builds these same sources for RV32.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
set(tests ${sources})
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
list(FILTER tests INCLUDE REGEX "_test\\.cpp$")

stormsim_library(microcode UNITY SOURCES ${sources})
# Messages and contexts are bytes that handlers view through their layouts.
target_compile_options(stormsim_microcode PUBLIC -fno-strict-aliasing)

stormsim_test(microcode UNITY SOURCES ${tests} USES stormsim_microcode nlohmann_json::nlohmann_json)
