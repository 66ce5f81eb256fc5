stormsim_library(io UNITY COLD
    SOURCES file.cpp input_file.cpp interruption.cpp json_document.cpp json_entries.cpp output_file.cpp
            process.cpp quantity.cpp text.cpp text_lines.cpp
    USES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::crypto)
# Every byte of a large file passes through these.
set_source_files_properties(text.cpp text_lines.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)
