stormsim_library(system_config UNITY
    SOURCES bottleneck.cpp caveats.cpp connection_settings.cpp flow_planning.cpp idle_keys.cpp node_setup.cpp
            personality_limits.cpp system_config.cpp
    USES stormsim_topology stormsim_wire stormsim_workload)
stormsim_library(system
    SOURCES harness.cpp huge_pages.cpp managed_connection.cpp receive_counts.cpp simulation.cpp testbed.cpp wiring.cpp
    USES stormsim_system_config stormsim_host stormsim_network stormsim_soc stormsim_wire)

stormsim_test(analysis SOURCES analysis_test.cpp USES stormsim_system_config)
stormsim_test(simulation SYSTEMC UNITY
    SOURCES iwarp_runs_test.cpp loose_test.cpp performance_test.cpp simulation_test.cpp workloads_test.cpp
    USES stormsim_jobs stormsim_program stormsim_scenario stormsim_system stormsim_storm_cost)
stormsim_test(cosimulation SYSTEMC SOURCES cosimulation_test.cpp
    USES stormsim_bridge_testing stormsim_exercise stormsim_system)

if(BUILD_TESTING)
    file(GLOB fixtures CONFIGURE_DEPENDS testing/*.cpp)
    block()
        unset(sanitizer_options)
        stormsim_library(fixtures UNITY COLD SOURCES ${fixtures} USES stormsim_bridge stormsim_system GTest::gmock)
    endblock()
endif()
stormsim_test(transport SYSTEMC UNITY
    SOURCES connection_test.cpp fpdu_test.cpp keys_test.cpp lifecycle_test.cpp protection_test.cpp queues_test.cpp
            ramrod_test.cpp recovery_test.cpp stream_transfer_test.cpp tcp_test.cpp transfer_test.cpp
    USES stormsim_fixtures)

file(GLOB_RECURSE roce CONFIGURE_DEPENDS roce/*.cpp)
if(roce)
    stormsim_test(roce SYSTEMC UNITY SOURCES ${roce} USES stormsim_fixtures)
endif()

file(GLOB_RECURSE hosted CONFIGURE_DEPENDS hosted/*.cpp)
stormsim_test(hosted SYSTEMC UNITY SOURCES ${hosted} USES stormsim_fixtures)
