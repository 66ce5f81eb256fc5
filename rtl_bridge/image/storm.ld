/* Lays out a microcode image. The build generates storm_symbols.ld from storm_abi.h. */
INCLUDE storm_symbols.ld

ENTRY(_start)
storm_stack_top = storm_stack_base + storm_stack_bytes;

SECTIONS {
    . = storm_image_base;
    .text : {
        KEEP(*(.text.start))
        *(.text .text.*)
        *(.rodata .rodata.* .srodata .srodata.*)
        . = ALIGN(4);
    }
    .mutable : {
        *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.* COMMON .tdata .tdata.* .tbss .tbss.*)
        KEEP(*(.init_array .init_array.*))
    }
    /DISCARD/ : { *(.eh_frame .comment) }
}

ASSERT(SIZEOF(.text) <= storm_image_bytes, "the microcode does not fit in the storm's image memory")
ASSERT(SIZEOF(.mutable) == 0, "the microcode has mutable globals: see .mutable in the map file")
