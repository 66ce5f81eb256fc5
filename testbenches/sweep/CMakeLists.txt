stormsim_library(sweep UNITY COLD
    SOURCES axis.cpp results_table.cpp run_record.cpp sweep.cpp sweep_folder.cpp sweep_inputs.cpp sweep_plan.cpp
            sweep_summary.cpp sweep_tally.cpp value_range.cpp
    USES stormsim_run)
