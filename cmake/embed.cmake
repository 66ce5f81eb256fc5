# stormsim_embed(TARGET FUNCTION FILE) adds to TARGET a definition of
# `std::span<const u8> stormsim::FUNCTION()`, which returns the bytes of FILE.
# At build time this file runs again, as the script that writes the definition.

if(CMAKE_SCRIPT_MODE_FILE)
    file(READ "${input}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    file(WRITE "${output}" "#include <cstdint>
#include <span>
namespace stormsim {
std::span<const std::uint8_t> ${name}() {
    static const std::uint8_t bytes[] = {${bytes}};
    return bytes;
}
}
")
    return()
endif()

function(stormsim_embed target name input)
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
    add_custom_command(OUTPUT "${output}"
        COMMAND ${CMAKE_COMMAND} "-Dname=${name}" "-Dinput=${input}" "-Doutput=${output}"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        DEPENDS "${input}" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        VERBATIM)
    target_sources(${target} PRIVATE "${output}")
endfunction()
