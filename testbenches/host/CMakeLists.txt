file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
set(tests ${sources})
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$|^host\\.cpp$")
list(FILTER tests INCLUDE REGEX "_test\\.cpp$")

stormsim_library(driver UNITY SOURCES ${sources} USES fmt::fmt stormsim_wire)
stormsim_library(host SOURCES host.cpp USES stormsim_driver stormsim_kernel)

stormsim_test(driver UNITY SOURCES ${tests} USES stormsim_driver nlohmann_json::nlohmann_json)
