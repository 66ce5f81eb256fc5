# The stimulus is built in, so that an installed program can mutate a user's RTL.
set(vectors ${PROJECT_SOURCE_DIR}/vectors)
set(bundler ${PROJECT_SOURCE_DIR}/rtl_bridge/plugin/bundle.cmake)
file(GLOB paths CONFIGURE_DEPENDS ${vectors}/suites/mutation*.json ${vectors}/scripts/*.verbs)
string(REPLACE "${vectors}/" "" names "${paths}")
add_custom_command(OUTPUT mutation_files.cpp
    COMMAND ${CMAKE_COMMAND} -Droot=${vectors} "-Dfiles=${names}" -Doutput=mutation_files.cpp -Dfunction=mutation_files
            -P ${bundler}
    DEPENDS ${paths} ${bundler}
    VERBATIM)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/mutation_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

stormsim_library(mutate UNITY COLD
    SOURCES campaign.cpp image_mutants.cpp instruction.cpp lists.cpp mutant.cpp mutate.cpp subject.cpp trials.cpp
            verilog_mutants.cpp verilog_text.cpp verilog_tokens.cpp ${CMAKE_CURRENT_BINARY_DIR}/mutation_files.cpp
    USES stormsim_regress)
