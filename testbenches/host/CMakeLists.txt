stormsim_library(driver UNITY
    SOURCES address_space.cpp range_allocator.cpp sparse_memory.cpp
            qed/completion_queue.cpp qed/control_path.cpp qed/driver.cpp qed/private_memory.cpp
            qed/queue_pair.cpp
    USES fmt::fmt)
stormsim_library(host SOURCES host.cpp USES stormsim_driver stormsim_kernel)

stormsim_test(driver UNITY
    SOURCES memory_test.cpp qed/driver_test.cpp qed/vectors_test.cpp
    USES stormsim_driver nlohmann_json::nlohmann_json)
