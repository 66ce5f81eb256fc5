stormsim_library(kernel UNITY SOURCES base_initiator.cpp direct_memory.cpp timetable.cpp USES PkgConfig::systemc)

stormsim_test(kernel SYSTEMC SOURCES kernel_test.cpp USES stormsim_kernel)

if(BUILD_TESTING)
    add_library(stormsim_test_main OBJECT test_main.cpp)
    target_link_libraries(stormsim_test_main PUBLIC GTest::gtest PkgConfig::systemc)
    stormsim_own_code(stormsim_test_main)
endif()
