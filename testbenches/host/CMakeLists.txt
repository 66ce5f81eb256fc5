stormsim_library(driver UNITY
    SOURCES address_space.cpp command_queue.cpp cq_verbs.cpp key_verbs.cpp private_memory.cpp qp_verbs.cpp
            range_allocator.cpp shared_queue.cpp sparse_memory.cpp srq_verbs.cpp verbs_driver.cpp
            connection/handshake.cpp connection/manager.cpp connection/mpa_startup.cpp
            connection/neighbours.cpp connection/opening.cpp connection/raw_queue.cpp
            everest/completions.cpp everest/device.cpp everest/work_queues.cpp
            qed/completion_queue.cpp qed/device.cpp qed/queue_pair.cpp
    USES fmt::fmt stormsim_wire)
stormsim_library(host SOURCES host.cpp USES stormsim_driver stormsim_kernel)

stormsim_test(driver UNITY
    SOURCES connection/startup_test.cpp memory_test.cpp qed/driver_test.cpp qed/vectors_test.cpp
    USES stormsim_driver nlohmann_json::nlohmann_json)
