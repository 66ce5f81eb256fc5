// Each instruction of the list once, with every operand zero.

#define REGISTER(name, meaning) name x0, x0, x0
#define IMMEDIATE(name, meaning) name x0, x0, 0
#define SHIFT(name, meaning) name x0, x0, 0
#define UNARY(name, meaning) name x0, x0
#define UPPER(name, meaning) name x0, 0
#define LOAD(name, bytes, meaning) name x0, 0(x0)
#define STORE(name, bytes) name x0, 0(x0)
#define BRANCH(name, meaning) name x0, x0, .
#define OTHER(name, ...) __VA_ARGS__

    .section .text.start, "ax"
    .globl _start
_start:
#include "rtl_bridge/exercise/storm_instructions.inc"
