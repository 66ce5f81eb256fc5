stormsim_library(cache SOURCES context_pool.cpp private_memory.cpp replacement.cpp)
stormsim_test(cache SOURCES cache_test.cpp replacement_test.cpp USES stormsim_cache)
