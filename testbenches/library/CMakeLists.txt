# What include/stormsim/ declares.
stormsim_library(library UNITY
    SOURCES nic.cpp nic_driver.cpp nic_settings.cpp own_policies.cpp platform_memory.cpp
    USES stormsim_host stormsim_scenario stormsim_soc stormsim_storm_cost stormsim_system_config)
target_include_directories(stormsim_library PUBLIC ${PROJECT_SOURCE_DIR}/include)
# The verbs and the storms have records of the same names.
set_source_files_properties(nic_driver.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(example ${PROJECT_SOURCE_DIR}/examples/platform)
stormsim_test(library SYSTEMC UNITY
    SOURCES library_test.cpp protocol_checker_test.cpp sockets_test.cpp ${example}/protocol_checker.cpp
    USES stormsim_library)

# Only so that clang-tidy knows its flags. The example is built against an installed package.
add_library(example_platform OBJECT EXCLUDE_FROM_ALL ${example}/main.cpp)
target_link_libraries(example_platform PRIVATE stormsim_library)
