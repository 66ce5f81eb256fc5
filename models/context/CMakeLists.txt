stormsim_library(catalogue SOURCES catalogue.cpp USES stormsim_microcode fmt::fmt)
# It only names things, and is slow to optimise.
target_compile_options(stormsim_catalogue PRIVATE -O1)
