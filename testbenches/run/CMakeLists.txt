stormsim_library(run UNITY COLD
    SOURCES calibrate.cpp rtl_blocks.cpp run.cpp storms.cpp training.cpp
    USES stormsim_bridge stormsim_jobs stormsim_profile stormsim_report stormsim_script stormsim_system stormsim_tap)
