if(NOT STORMSIM_FUZZ)
    # Never built. It tells clang-tidy how to compile these files.
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    stormsim_library(fuzz_lint UNITY SOURCES ${sources} USES fmt::fmt)
    set_target_properties(stormsim_fuzz_lint PROPERTIES EXCLUDE_FROM_ALL ON)
    target_compile_definitions(stormsim_fuzz_lint PRIVATE
        STORMSIM_FUZZ_TARGET=frames STORMSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    return()
endif()

# The libraries of these files would bring in the whole simulator, so the files are compiled again.
function(fuzzed_part name folder)
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/)
    stormsim_library(fuzzed_${name} UNITY SOURCES ${ARGN} USES stormsim_wire)
endfunction()

fuzzed_part(protocols . testbenches/capture/reassembly.cpp testbenches/host/cm/mad.cpp
    testbenches/host/connection/mpa_startup.cpp testbenches/trace/fpdu_watch.cpp tlm/stream/fpdu_view.cpp)
fuzzed_part(workload testbenches/workload flow_file.cpp size_distribution.cpp
    arrival_process.cpp item_picker.cpp message_plan.cpp pattern.cpp post_schedule.cpp segmentation.cpp
    workload_checks.cpp workload_plan.cpp)
fuzzed_part(rings testbenches/host i40iw/ring_sizes.cpp nes/ring_sizes.cpp)
fuzzed_part(trace testbenches/trace activation_parser.cpp completion_view.cpp edge_parser.cpp fields.cpp header.cpp
    json_values.cpp line_file.cpp named_fields.cpp reader.cpp record.cpp writer.cpp)
target_link_libraries(stormsim_fuzzed_workload PUBLIC stormsim_io)
target_link_libraries(stormsim_fuzzed_trace PUBLIC
    stormsim_io stormsim_catalogue stormsim_doorbell simdjson::simdjson PkgConfig::zstd)

stormsim_library(fuzz COLD SOURCES target.cpp)
target_compile_definitions(stormsim_fuzz PRIVATE STORMSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

stormsim_library(fuzz_descriptors UNITY SOURCES commands.cpp hmc_descriptors.cpp work_rings.cpp
    USES stormsim_cache stormsim_fuzz stormsim_microcode)

function(fuzzer name)
    add_executable(fuzz_${name} ${name}.cpp entry.cpp)
    stormsim_own_code(fuzz_${name})
    target_compile_definitions(fuzz_${name} PRIVATE STORMSIM_FUZZ_TARGET=${name})
    target_link_libraries(fuzz_${name} PRIVATE stormsim_fuzz ${ARGN})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    add_dependencies(fuzzers fuzz_${name})
endfunction()

add_custom_target(fuzzers)
fuzzer(frames stormsim_fuzzed_protocols)
fuzzer(mpa stormsim_fuzzed_protocols)
fuzzer(descriptors stormsim_fuzz_descriptors)
fuzzer(distribution stormsim_fuzzed_workload)
fuzzer(flows stormsim_fuzzed_workload)
fuzzer(trace stormsim_fuzzed_trace)
# As objects, which come without the libraries that they use.
fuzzer(scenario $<TARGET_OBJECTS:stormsim_scenario> $<TARGET_OBJECTS:stormsim_system_config>
       stormsim_fuzzed_rings stormsim_fuzzed_workload stormsim_topology)

# It reads no input, and instrumenting its tables of fields would take longer than any other library.
target_compile_options(stormsim_catalogue PRIVATE -O0 -fno-sanitize=all)

# These spend little of a run's time, or are slow to optimise once they are instrumented.
set(cold stormsim_system_config stormsim_fuzzed_rings stormsim_fuzzed_workload stormsim_fuzzed_trace
    stormsim_fuzz_descriptors fuzz_distribution fuzz_flows fuzz_scenario fuzz_trace)
foreach(target IN LISTS cold)
    target_compile_options(${target} PRIVATE -O0)
endforeach()

if(STORMSIM_FUZZ_QUICK)
    include(quick.cmake)
endif()
