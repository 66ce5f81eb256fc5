stormsim_library(pcie SOURCES tlp.cpp)
