stormsim_library(trace UNITY
    SOURCES activation_parser.cpp backlog.cpp comparator.cpp completion_view.cpp edge_parser.cpp fields.cpp
            finding.cpp fpdu_watch.cpp named_fields.cpp
            header.cpp hosted_races.cpp json_values.cpp line_file.cpp qp_effects.cpp qp_packets.cpp reader.cpp record.cpp
            record_difference.cpp record_text.cpp stream_effects.cpp writer.cpp
    USES stormsim_bridge stormsim_doorbell stormsim_scenario stormsim_wire)
target_link_libraries(stormsim_trace PRIVATE simdjson::simdjson PkgConfig::zstd)
target_compile_options(stormsim_trace PRIVATE -O1)
