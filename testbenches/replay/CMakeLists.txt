# What touches a simulating chip.
stormsim_library(tap UNITY
    SOURCES chip_tap.cpp edge_replay.cpp hosted_labels.cpp input_queue.cpp labeller.cpp lone_chip.cpp
            recorded_memory.cpp recorder.cpp
    USES stormsim_host stormsim_soc stormsim_trace)
target_compile_options(stormsim_tap PRIVATE -O1)

stormsim_library(replay UNITY COLD
    SOURCES block_replay.cpp diff.cpp export.cpp qp_dropper.cpp replay.cpp replay_report.cpp
            show.cpp shrink.cpp trace_filter.cpp
    USES stormsim_run stormsim_tap)
stormsim_embed(stormsim_replay vectors_package_file ${CMAKE_CURRENT_SOURCE_DIR}/storm_vectors_pkg.sv.in)
stormsim_embed(stormsim_replay vector_bench_file ${CMAKE_CURRENT_SOURCE_DIR}/storm_vector_bench.sv)

stormsim_test(replay SYSTEMC UNITY
    SOURCES hosted_trace_test.cpp iwarp_trace_test.cpp replay_test.cpp trace_commands_test.cpp trace_file_test.cpp
    USES stormsim_bridge_testing stormsim_program stormsim_script)
