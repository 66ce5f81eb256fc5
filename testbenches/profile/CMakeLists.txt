# The breakdown is part of every run, so this is on the hot path.
stormsim_library(profile UNITY
    SOURCES block_tracks.cpp chip_tracks.cpp followed_requests.cpp latency_profile.cpp path_follower.cpp
            profiler.cpp tally.cpp timeline.cpp trace_event_file.cpp
    USES stormsim_soc fmt::fmt)
