stormsim_library(workload
    SOURCES buffers.cpp ledger.cpp message_plan.cpp meter.cpp receiver.cpp requester.cpp
            size_distribution.cpp workload.cpp
    USES stormsim_driver)

stormsim_test(workload SOURCES message_plan_test.cpp workload_test.cpp USES stormsim_workload)
