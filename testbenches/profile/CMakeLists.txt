# The breakdown is part of every run, so this is on the hot path.
stormsim_library(profile UNITY
    SOURCES block_tracks.cpp chip_tracks.cpp followed_requests.cpp followed_stream.cpp latency_profile.cpp
            path_follower.cpp profiler.cpp stream_follower.cpp tally.cpp timeline.cpp trace_event_file.cpp
    USES stormsim_soc stormsim_system_config fmt::fmt)

stormsim_test(profile SYSTEMC UNITY
    SOURCES breakdown_test.cpp followed_requests_test.cpp timeline_test.cpp
    USES stormsim_profile stormsim_program stormsim_storm_cost stormsim_system)
