stormsim_library(cache UNITY SOURCES context_pool.cpp private_memory.cpp replacement.cpp)
stormsim_test(cache UNITY SOURCES cache_test.cpp replacement_test.cpp USES stormsim_cache)
