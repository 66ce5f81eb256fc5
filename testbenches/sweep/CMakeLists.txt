stormsim_library(sweep UNITY COLD
    SOURCES axis.cpp results_table.cpp run_record.cpp sweep.cpp sweep_folder.cpp sweep_inputs.cpp sweep_plan.cpp
            sweep_summary.cpp sweep_tally.cpp value_range.cpp
    USES stormsim_run)
# Every result passes through this file twice, in the one process that all jobs wait for.
set_source_files_properties(run_record.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)

stormsim_test(sweep SYSTEMC UNITY
    SOURCES axis_test.cpp results_table_test.cpp slurm_test.cpp sweep_test.cpp
    USES stormsim_program stormsim_sweep)
