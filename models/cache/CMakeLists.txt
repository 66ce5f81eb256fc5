stormsim_library(cache SOURCES replacement.cpp)
