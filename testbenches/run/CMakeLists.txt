stormsim_library(run UNITY COLD
    SOURCES calibrate.cpp chip_rtl.cpp exercise.cpp guarded_handler.cpp reproducer.cpp
            rtl_builds.cpp rtl_inputs.cpp rtl_tools.cpp run.cpp training.cpp wave_window.cpp
    USES stormsim_coverage stormsim_exercise stormsim_image_kit stormsim_jobs stormsim_profile
         stormsim_report stormsim_script stormsim_search stormsim_system stormsim_tap)
