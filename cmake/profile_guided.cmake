# The hot path is larger than a processor's instruction cache, so the compiler gains much by knowing what runs.
# A nested build of the hot libraries counts that on the workloads of testbenches/bench/profile_runs.cpp.
#
# It is counted once for each build folder, and a function that is edited later is compiled without a profile.
# To count again, remove profile/counted.h there.

if(CMAKE_SCRIPT_MODE_FILE)
    file(GLOB_RECURSE old ${counting}/*.gcda)
    file(REMOVE ${stamp} ${old})
    execute_process(COMMAND ${counting}/testbenches/bench/profile_runs OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
    # GCC looks for the counts beside each object file.
    file(GLOB_RECURSE counts RELATIVE ${counting} ${counting}/*.gcda)
    foreach(file IN LISTS counts)
        configure_file(${counting}/${file} ${build}/${file} COPYONLY)
    endforeach()
    file(TOUCH ${stamp})
    return()
endif()

# Of a template that several objects instantiate, the linker keeps the first copy. So a program that is to be fast
# lists these objects first, and in the order in which they were counted.
set(hot_libraries soc kernel storm_cost microcode cache doorbell wire driver host workload system profile network switch)
list(TRANSFORM hot_libraries REPLACE "(.+)" "$<TARGET_OBJECTS:stormsim_\\1>" OUTPUT_VARIABLE hot_objects)

if(STORMSIM_COUNTING)
    set(hot_options -fprofile-generate -fno-unroll-loops)
    add_link_options(-fprofile-generate)
    add_compile_options(-w)
elseif(STORMSIM_PROFILE_GUIDED AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT STORMSIM_SANITIZE)
    set(counting ${PROJECT_BINARY_DIR}/profile)
    set(stamp ${counting}/counted.h)
    set(inherited CMAKE_BUILD_TYPE CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_FLAGS
                  CMAKE_EXE_LINKER_FLAGS CMAKE_MAKE_PROGRAM CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE PKG_CONFIG_EXECUTABLE
                  CLI11_DIR fmt_DIR nlohmann_json_DIR simdjson_DIR
                  STORMSIM_CHART_JS STORMSIM_RISCV_CXX STORMSIM_SYSTEMC_CPLUSPLUS)
    file(WRITE ${counting}/inherited.cmake "set(ENV{PKG_CONFIG_PATH} [[$ENV{PKG_CONFIG_PATH}]])\n")
    foreach(name IN LISTS inherited)
        if(${name})
            file(APPEND ${counting}/inherited.cmake "set(${name} [[${${name}}]] CACHE STRING \"\" FORCE)\n")
        endif()
    endforeach()
    add_custom_command(OUTPUT ${stamp}
        COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B ${counting} -G ${CMAKE_GENERATOR} --log-level=WARNING
                -C ${counting}/inherited.cmake -DSTORMSIM_COUNTING=ON -DBUILD_TESTING=OFF
        COMMAND ${CMAKE_COMMAND} --build ${counting} --target profile_runs
        COMMAND ${CMAKE_COMMAND} -Dcounting=${counting} -Dbuild=${PROJECT_BINARY_DIR} -Dstamp=${stamp}
                -P ${CMAKE_CURRENT_LIST_FILE}
        COMMENT "Counting what the model runs most"
        USES_TERMINAL VERBATIM)
    add_custom_target(profile DEPENDS ${stamp})
    # The empty header makes each object depend on the counts. clang_tidy.sh removes what only GCC knows.
    set(hot_options -fprofile-use -fno-unroll-loops -fno-plt -fprofile-correction -Wno-coverage-mismatch -Wno-missing-profile
                    -include${stamp})
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
        list(APPEND hot_options -mstringop-strategy=libcall)  # `rep movs` is slow to start
    endif()
endif()

function(stormsim_optimise_if_hot name)
    if(name IN_LIST hot_libraries)
        target_compile_options(stormsim_${name} PRIVATE ${hot_options})
        if(TARGET profile)
            add_dependencies(stormsim_${name} profile)
        endif()
    elseif(STORMSIM_COUNTING)
        target_compile_options(stormsim_${name} PRIVATE -O0)
    endif()
endfunction()
