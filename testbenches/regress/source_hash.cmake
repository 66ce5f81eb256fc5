# Defines the library stormsim_source_hash, with source_sha256() of regress.h.
# At build time this file runs again, as the script that writes the definition.

set(patterns vectors/calibration/*.json vectors/presets/*.json)
foreach(folder models tlm rtl_bridge testbenches)
    foreach(extension h cpp sv S ld)
        list(APPEND patterns ${folder}/*.${extension})
    endforeach()
endforeach()
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
list(TRANSFORM patterns PREPEND ${root}/)
if(NOT CMAKE_SCRIPT_MODE_FILE)
    set(watched CONFIGURE_DEPENDS)
endif()
file(GLOB_RECURSE sources ${watched} ${patterns})
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")

if(CMAKE_SCRIPT_MODE_FILE)
    foreach(source IN LISTS sources)
        file(SHA256 ${source} hash)
        string(APPEND hashes ${hash})
    endforeach()
    string(SHA256 hash ${hashes})
    file(WRITE ${output} "namespace stormsim {\nconst char* source_sha256() { return \"${hash}\"; }\n}\n")
    return()
endif()

set(output ${CMAKE_CURRENT_BINARY_DIR}/source_hash.cpp)
add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -Doutput=${output} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${sources} ${CMAKE_CURRENT_LIST_FILE}
    VERBATIM)
add_library(stormsim_source_hash STATIC ${output})
