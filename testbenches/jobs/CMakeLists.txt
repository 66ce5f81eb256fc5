stormsim_library(jobs UNITY COLD SOURCES forked_job.cpp progress_line.cpp USES fmt::fmt)
