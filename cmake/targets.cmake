# Only libraries are instrumented. Tests and the microcode image are compiled just as for a release, so that a
# compiler cache serves them to both builds.
if(STORMSIM_SANITIZE)
    set(sanitizer_options
        -O1 -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS
        -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
        # These checks take a third of the build's time, and what they find also crashes or trips AddressSanitizer.
        -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute,object-size,pointer-overflow,vptr
        # Sanitizers give this warning false positives.
        -Wno-maybe-uninitialized)
    add_link_options(-fsanitize=address,undefined)
endif()

function(stormsim_own_code target)
    target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
    # Designated initialisers leave out the fields that are zero. Fused multiply-add would make
    # results differ between machines.
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
        -Wno-missing-field-initializers -ffp-contract=off $<$<BOOL:${STORMSIM_WERROR}>:-Werror>)
endfunction()

# stormsim_library(NAME [UNITY] [COLD] SOURCES ... [USES ...]) defines the static library stormsim_NAME.
# UNITY compiles its sources as one file, which pays where each of them would parse SystemC or JSON again.
# COLD is for code that takes no time worth saving, and whose templates are slow to optimise.
function(stormsim_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "UNITY;COLD" "" "SOURCES;USES")
    add_library(stormsim_${name} STATIC ${arg_SOURCES})
    target_link_libraries(stormsim_${name} PUBLIC ${arg_USES})
    stormsim_own_code(stormsim_${name})
    target_compile_options(stormsim_${name} PRIVATE ${sanitizer_options})
    if(NOT STORMSIM_COMMAND_TESTS)
        set_target_properties(stormsim_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
    set_target_properties(stormsim_${name} PROPERTIES UNITY_BUILD ${arg_UNITY} UNITY_BUILD_BATCH_SIZE 0)
    stormsim_optimise_if_hot(${name})
    if(arg_COLD)
        target_compile_options(stormsim_${name} PRIVATE -O0 -fno-sanitize=alignment)
    endif()
endfunction()

# stormsim_test(NAME [SYSTEMC] [UNITY] SOURCES ... [USES ...]) defines NAME_test. CTest runs each case in a
# process of its own, because SystemC elaborates once. SYSTEMC gives the program an sc_main.
function(stormsim_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "SYSTEMC;UNITY" "" "SOURCES;USES")
    if(NOT BUILD_TESTING OR (NOT STORMSIM_COMMAND_TESTS AND stormsim_program IN_LIST arg_USES))
        return()
    endif()
    add_executable(${name}_test ${arg_SOURCES})
    target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gmock
        $<IF:$<BOOL:${arg_SYSTEMC}>,stormsim_test_main,GTest::gtest_main>)
    target_compile_definitions(${name}_test PRIVATE
        STORMSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" STORMSIM_SHARED_DIR="${STORMSIM_SHARED_DIR}")
    stormsim_own_code(${name}_test)
    # Beside bin/, so that they find the RTL plug-ins as the program does.
    set_target_properties(${name}_test PROPERTIES UNITY_BUILD ${arg_UNITY} UNITY_BUILD_BATCH_SIZE 0
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    # Test bodies gain nothing from optimisation and take three times as long to compile with it.
    target_compile_options(${name}_test PRIVATE -O0)
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                         PROPERTIES TIMEOUT 300 ENVIRONMENT STORMSIM_CACHE_DIR=${STORMSIM_RTL_CACHE})
endfunction()
