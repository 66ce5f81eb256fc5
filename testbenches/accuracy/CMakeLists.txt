stormsim_test(accuracy SYSTEMC UNITY
    SOURCES accuracy_test.cpp dma_bench.cpp held_out.cpp parameters_test.cpp published.cpp readings.cpp runs.cpp
            tables.cpp
    USES stormsim_correlate stormsim_program)
