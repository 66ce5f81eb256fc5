# stormsim_image(NAME [ISA isa] SOURCES...) builds NAME.elf for the storm, in the current binary directory.

find_program(STORMSIM_RISCV_CXX riscv64-unknown-elf-g++ REQUIRED DOC "Compiler of the microcode image")

# Nothing of the host build's settings is used, so every build type gives the same image.
set(image_compile_flags
    -mabi=ilp32 -O2 -std=c++20 -ffreestanding -fno-exceptions -fno-rtti -fno-strict-aliasing
    -ffunction-sections -fdata-sections -msmall-data-limit=0 -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
    -Wall -Wextra -Wno-missing-field-initializers -DSTORMSIM_ON_STORM -I${PROJECT_SOURCE_DIR})
# This compiler's int32_t is a long. As an int it picks the same overloads and templates as on the host.
list(APPEND image_compile_flags
    -U__INT32_TYPE__ -D__INT32_TYPE__=int -U__UINT32_TYPE__ -D__UINT32_TYPE__=unsigned)
if(STORMSIM_WERROR)
    list(APPEND image_compile_flags -Werror)
endif()

# The compiler finds the 32-bit libgcc only for a plain -march.
set(linker_script ${CMAKE_CURRENT_LIST_DIR}/storm.ld)
set(image_link_flags
    -march=rv32im -mabi=ilp32 -nostdlib -L${CMAKE_CURRENT_BINARY_DIR} -T ${linker_script}
    -Wl,--gc-sections,--nmagic)

function(stormsim_image name)
    set(arg_ISA rv32im_zba_zbb)
    if(ARGV1 STREQUAL "ISA")
        list(POP_FRONT ARGN keyword arg_ISA)
    endif()
    set(objects)
    foreach(source IN LISTS ARGN)
        cmake_path(ABSOLUTE_PATH source NORMALIZE)
        cmake_path(GET source FILENAME file)
        set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.${file}.o)
        add_custom_command(OUTPUT ${object}
            COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${STORMSIM_RISCV_CXX} -march=${arg_ISA} ${image_compile_flags}
                    -MD -MF ${object}.d -c ${source} -o ${object}
            DEPENDS ${source}
            DEPFILE ${object}.d
            COMMENT "Building RV32 object ${file}.o"
            VERBATIM)
        list(APPEND objects ${object})
    endforeach()
    add_custom_command(OUTPUT ${name}.elf
        COMMAND ${STORMSIM_RISCV_CXX} ${image_link_flags} -Wl,-Map=${name}.map ${objects} -lgcc -o ${name}.elf
        DEPENDS ${objects} ${linker_script} ${linker_symbols}
        BYPRODUCTS ${name}.map
        COMMENT "Linking RV32 image ${name}.elf"
        VERBATIM)
endfunction()
