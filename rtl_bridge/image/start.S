# Runs one activation after another, for ever.

// A user's image names a function of its own, which passes on what it does not handle.
#ifndef DISPATCH
#define DISPATCH _ZN8stormsim9microcode8dispatchENS_7StormIdERKNS_7MessageEPvPhPNS0_9PathTakenE
#endif

    .section .text.start, "ax"
    .globl _start
_start:
    lui   sp, %hi(storm_stack_top)
    addi  sp, sp, %lo(storm_stack_top)
    lui   s0, %hi(storm_start_register)     # Finish is in the same page
next_activation:
    # The arguments of microcode::dispatch are set while the shell drains and loads.
    lui   a1, %hi(storm_message_base)
    lui   a2, %hi(storm_section_base)
    lui   a3, %hi(storm_outbox_base)
    li    a4, 0
    lw    a0, %lo(storm_start_register)(s0)
    call  DISPATCH
    sw    a0, %lo(storm_finish_register)(s0)
    j     next_activation
