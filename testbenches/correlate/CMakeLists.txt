stormsim_library(correlate UNITY COLD
    SOURCES comparison.cpp correlate.cpp correlation.cpp
    USES stormsim_regress)
