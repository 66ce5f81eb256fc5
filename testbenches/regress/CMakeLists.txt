include(source_hash.cmake)

stormsim_library(regress UNITY COLD
    SOURCES case_chip.cpp coverage_rules.cpp evidence.cpp junit.cpp merge.cpp plan.cpp regress.cpp case_record.cpp selection.cpp shard_folder.cpp
            suite.cpp tally.cpp tally_json.cpp tally_summary.cpp
    USES stormsim_run stormsim_script stormsim_source_hash stormsim_trace)

stormsim_test(regress SYSTEMC UNITY
    SOURCES case_record_test.cpp coverage_test.cpp merge_test.cpp regress_test.cpp rtl_test.cpp suite_test.cpp
    USES stormsim_bridge_testing stormsim_program stormsim_regress)
if(BUILD_TESTING AND STORMSIM_COMMAND_TESTS)
    add_test(NAME Suites.SmokePasses COMMAND stormsim regress ${PROJECT_SOURCE_DIR}/vectors/suites/smoke.json)
    set_tests_properties(Suites.SmokePasses PROPERTIES
                         PROCESSORS 2 TIMEOUT 300 ENVIRONMENT STORMSIM_CACHE_DIR=${STORMSIM_RTL_CACHE})
endif()
