// The linker script must refuse this.

    .section .text.start, "ax"
    .globl _start
_start:
    lw    a0, counter

    .bss
counter:
    .zero 4
