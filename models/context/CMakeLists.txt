stormsim_library(catalogue SOURCES catalogue.cpp USES stormsim_microcode fmt::fmt)
