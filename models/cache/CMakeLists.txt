stormsim_library(cache UNITY
    SOURCES context_controller.cpp context_interface.cpp context_pool.cpp hmc_interface.cpp hmc_model.cpp
            private_memory.cpp replacement.cpp)
stormsim_test(cache UNITY SOURCES cache_test.cpp context_controller_test.cpp hmc_model_test.cpp replacement_test.cpp USES stormsim_cache)
