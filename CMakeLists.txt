cmake_minimum_required(VERSION 3.25)
project(stormsim VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Cycle-approximate SystemC model of an RDMA NIC, checked against RTL")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(BUILD_TESTING "Build the tests" ON)
option(STORMSIM_COMMAND_TESTS "Build the program and the tests that run it; without, only what the other tests need" ON)
option(STORMSIM_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(STORMSIM_PROFILE_GUIDED "With GCC, compile the model a second time, guided by what the first one ran" OFF)
option(STORMSIM_FUZZ "Define the libFuzzer targets; the fuzz preset has the flags that they need" OFF)
option(STORMSIM_FUZZ_QUICK "Build them for short runs" OFF)
option(STORMSIM_WERROR "Make compiler warnings errors" OFF)
set(STORMSIM_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH
    "Other people's captures and workloads; tests that need them are skipped without it")

set(STORMSIM_RTL_CACHE "${PROJECT_BINARY_DIR}/rtl-cache" CACHE PATH "Where the build and the tests keep Verilated RTL")

enable_testing()
include(cmake/dependencies.cmake)
include(cmake/profile_guided.cmake)
include(cmake/targets.cmake)
include(cmake/embed.cmake)

add_subdirectory(models)
add_subdirectory(tlm)
add_subdirectory(rtl_bridge)
add_subdirectory(testbenches)
include(cmake/install.cmake)
include(cmake/package.cmake)

if(BUILD_TESTING)
    add_test(NAME Layers.CheckRefusesEachKindOfViolation COMMAND ${PROJECT_SOURCE_DIR}/cmake/check_layers_test.sh)
    add_test(NAME Links.CheckRefusesEachKindOfFault COMMAND ${PROJECT_SOURCE_DIR}/cmake/check_links_test.sh)
    add_test(NAME Links.Resolve COMMAND find README.md docs vectors -name *.md -exec cmake/check_links.sh {} +
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
if(BUILD_TESTING AND STORMSIM_COMMAND_TESTS)
    foreach(user architect verification farm)
        add_test(NAME Tutorials.${user} COMMAND ${PROJECT_SOURCE_DIR}/cmake/run_tutorial.sh
                 ${PROJECT_SOURCE_DIR}/docs/tutorial-${user}.md $<TARGET_FILE:stormsim>)
        set_tests_properties(Tutorials.${user} PROPERTIES
                             COST 60 TIMEOUT 300 ENVIRONMENT STORMSIM_CACHE_DIR=${STORMSIM_RTL_CACHE})
    endforeach()
endif()
