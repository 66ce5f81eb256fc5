add_executable(profile_runs EXCLUDE_FROM_ALL ${hot_objects} profile_runs.cpp)
target_link_libraries(profile_runs PRIVATE stormsim_profile stormsim_storm_cost stormsim_system)
target_compile_options(profile_runs PRIVATE -O0)
stormsim_own_code(profile_runs)

add_executable(systemc_baseline EXCLUDE_FROM_ALL systemc_baseline.cpp)
target_link_libraries(systemc_baseline PRIVATE PkgConfig::systemc)
stormsim_own_code(systemc_baseline)

# Debian's pkg-config files for ns-3 name folders and libraries of packages that it does not depend on.
# The shared libraries need none of them.
find_path(NS3_INCLUDE_DIR ns3/core-module.h)
if(NS3_INCLUDE_DIR)
    add_executable(ns3_baseline EXCLUDE_FROM_ALL ns3_baseline.cpp)
    target_include_directories(ns3_baseline SYSTEM PRIVATE ${NS3_INCLUDE_DIR})
    foreach(module applications internet point-to-point network core)
        find_library(NS3_${module}_LIBRARY ns3-${module} REQUIRED)
        target_link_libraries(ns3_baseline PRIVATE ${NS3_${module}_LIBRARY})
    endforeach()
    # The headers of ns-3.37 are not valid C++20.
    set_target_properties(ns3_baseline PROPERTIES CXX_STANDARD 17)
    stormsim_own_code(ns3_baseline)
endif()
