stormsim_library(cache SOURCES replacement.cpp)
stormsim_test(replacement SOURCES replacement_test.cpp USES stormsim_cache)
