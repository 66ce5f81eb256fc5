# Short runs take less time than their build, most of which goes on the libraries' headers.

set(ignored ${CMAKE_CURRENT_LIST_DIR}/system_headers.txt)
set(cheap -O0 -fsanitize-ignorelist=${ignored} -fsanitize-coverage-ignorelist=${ignored}
    -fsanitize-address-outline-instrumentation
    # What these find mostly crashes or trips AddressSanitizer too.
    -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute,object-size,pointer-overflow,vptr,function
    # Traced comparisons would bring addresses, and so chance, into the inputs.
    -fno-sanitize-coverage=trace-cmp)

target_precompile_headers(stormsim_fuzz PRIVATE
    <algorithm> <chrono> <deque> <filesystem> <fstream> <functional> <map> <memory> <optional> <set> <span>
    <sstream> <string> <unordered_map> <variant> <vector> <fmt/format.h>)
target_link_libraries(stormsim_fuzz PUBLIC fmt::fmt)
target_compile_options(stormsim_fuzz PRIVATE ${cheap})

foreach(target ${cold} stormsim_cache stormsim_doorbell stormsim_fuzzed_protocols stormsim_scenario stormsim_switch
        stormsim_topology stormsim_wire fuzz_frames fuzz_mpa)
    target_compile_options(${target} PRIVATE ${cheap})
    target_precompile_headers(${target} REUSE_FROM stormsim_fuzz)
endforeach()
# These have files with flags of their own, or include no such header.
foreach(target stormsim_io stormsim_microcode fuzz_descriptors)
    target_compile_options(${target} PRIVATE ${cheap})
endforeach()
# std::stable_sort calls a deprecated function, which clang reports when the header is precompiled.
target_compile_options(stormsim_fuzzed_workload PRIVATE -Wno-deprecated-declarations)
