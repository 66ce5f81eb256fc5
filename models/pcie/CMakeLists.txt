stormsim_library(pcie SOURCES tlp.cpp)
stormsim_test(tlp SOURCES tlp_test.cpp USES stormsim_pcie)
