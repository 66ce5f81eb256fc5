file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
set(tests ${sources})
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$|^exec\\.cpp$")
list(FILTER tests INCLUDE REGEX "_test\\.cpp$")

stormsim_library(front_end UNITY COLD SOURCES ${sources} USES stormsim_io stormsim_system)
stormsim_library(exec COLD SOURCES exec.cpp USES stormsim_front_end stormsim_run)

file(GLOB preloaded CONFIGURE_DEPENDS preload/*.cpp)
add_library(preload MODULE ${preloaded})
stormsim_own_code(preload)
# Every process of a user's script loads it, so it brings no C++ library along.
target_compile_options(preload PRIVATE -fno-exceptions -fno-threadsafe-statics -U_FORTIFY_SOURCE)
target_link_options(preload PRIVATE -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,--as-needed)
target_link_options(preload PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload/verbs.map)
set_target_properties(preload PROPERTIES OUTPUT_NAME stormsim-preload CXX_VISIBILITY_PRESET hidden
                      VISIBILITY_INLINES_HIDDEN ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(stormsim_exec preload)

stormsim_test(exec SYSTEMC UNITY SOURCES ${tests} USES stormsim_front_end stormsim_program ibverbs rdmacm)
