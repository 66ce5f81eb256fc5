// Stands in for microcode::dispatch. The message's body holds three words, and the section is the memory:
// Tstorm runs memcpy(section + first, section + second, third), and the others
// memset(section + first, second, third).

    .text
    .globl _ZN8stormsim9microcode8dispatchENS_7StormIdERKNS_7MessageEPvPhPNS0_9PathTakenE
_ZN8stormsim9microcode8dispatchENS_7StormIdERKNS_7MessageEPvPhPNS0_9PathTakenE:
    mv    s1, ra
    mv    t0, a0
    mv    t1, a2
    lw    a0, 16(a1)
    lw    a2, 24(a1)
    lw    a1, 20(a1)
    add   a0, a0, t1
    bnez  t0, 1f
    add   a1, a1, t1
    call  memcpy
    j     2f
1:  call  memset
2:  li    a0, 0
    jr    s1
