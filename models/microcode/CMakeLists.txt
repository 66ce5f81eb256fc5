# rtl_bridge builds these same sources for RV32.
stormsim_library(microcode UNITY SOURCES
    dispatch.cpp protection.cpp
    everest/cookies.cpp everest/event_queue.cpp everest/queues.cpp everest/slow_path.cpp
    qed/completions.cpp qed/control_ring.cpp qed/work_rings.cpp
    tstorm/handlers.cpp tstorm/qp_state.cpp tstorm/requester.cpp tstorm/responder.cpp tstorm/retry.cpp
    ustorm/handlers.cpp ustorm/keys.cpp ustorm/qp_state.cpp ustorm/requester.cpp ustorm/responder.cpp
    xstorm/commands.cpp xstorm/control_queue.cpp xstorm/handlers.cpp xstorm/qp_state.cpp
    xstorm/requester.cpp xstorm/responder.cpp
    tstorm/local_requests.cpp ustorm/fast_registration.cpp ustorm/shared_receives.cpp ustorm/windows.cpp
    xstorm/local_requests.cpp xstorm/object_commands.cpp
    iwarp/rdmap_payloads.cpp iwarp/tstorm/closing.cpp iwarp/tstorm/ddp_checks.cpp iwarp/tstorm/opening.cpp
    iwarp/tstorm/receiver.cpp iwarp/tstorm/segments.cpp iwarp/tstorm/sender.cpp iwarp/tstorm/timers.cpp
    iwarp/ustorm/placement.cpp iwarp/ustorm/queues.cpp
    iwarp/xstorm/control_segments.cpp iwarp/xstorm/log.cpp iwarp/xstorm/messages.cpp iwarp/xstorm/source.cpp
    iwarp/xstorm/states.cpp iwarp/xstorm/turns.cpp
    cstorm/completion_queue.cpp cstorm/events.cpp cstorm/handlers.cpp)
# Messages and contexts are bytes that handlers view through their layouts.
target_compile_options(stormsim_microcode PUBLIC -fno-strict-aliasing)

stormsim_test(microcode UNITY SOURCES handler_test.cpp keys_test.cpp qed/rings_test.cpp
              USES stormsim_microcode nlohmann_json::nlohmann_json)
