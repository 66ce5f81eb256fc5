# The reference links nothing of the chip, and is optimised because it follows single bytes.
stormsim_library(verbs_reference UNITY
    SOURCES atomics.cpp hearing.cpp iwarp_judge.cpp lease_model.cpp memory_model.cpp obstacles.cpp reference.cpp roce_judge.cpp
            unreliable_judge.cpp work_queue.cpp
    USES fmt::fmt)
stormsim_library(script UNITY COLD
    SOURCES builder.cpp constraints.cpp counts.cpp dma_faults.cpp faults.cpp frame_faults.cpp line.cpp
            outcomes.cpp parser.cpp player.cpp player_objects.cpp player_sightings.cpp qp_states.cpp
            random_leases.cpp random_settings.cpp random_states.cpp random_traffic.cpp request_parser.cpp runner.cpp
            settings.cpp step_rules.cpp stimulus.cpp
    USES stormsim_report stormsim_system stormsim_verbs_reference)

stormsim_test(script SYSTEMC UNITY
    SOURCES parser_test.cpp reference_test.cpp runner_test.cpp stimulus_test.cpp
    USES stormsim_jobs stormsim_program stormsim_script)
