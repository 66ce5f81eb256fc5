// Types that the parts of a storm share.
package storm_pkg;

  typedef logic [31:0] word_t;
  typedef logic [4:0] reg_t;

  typedef enum logic [4:0] {
    AluAdd, AluSub, AluSlt, AluSltu, AluXor, AluOr, AluAnd, AluSll, AluSrl, AluSra, AluPassB,
    // Zba
    AluSh1add, AluSh2add, AluSh3add,
    // Zbb
    AluAndn, AluOrn, AluXnor, AluClz, AluCtz, AluCpop, AluMin, AluMinu, AluMax, AluMaxu,
    AluSextB, AluSextH, AluZextH, AluRol, AluRor, AluOrcB, AluRev8,
    AluInvalid
  } alu_op_e;

  // What the execute stage does with an instruction.
  typedef enum logic [3:0] {
    UnitAlu, UnitLoad, UnitStore, UnitMultiply, UnitDivide, UnitBranch, UnitJump, UnitJumpRegister,
    UnitIllegal
  } unit_e;

  typedef enum logic [1:0] {OperandRs2, OperandImm, OperandPcPlusImm, OperandNextPc} operand_e;

  // A register that the instruction does not use is given as x0.
  typedef struct packed {
    unit_e      unit;
    alu_op_e    alu_op;
    operand_e   operand_b;
    logic [2:0] funct3;
    reg_t       rd;
    reg_t       rs1;
    reg_t       rs2;
  } decoded_t;

  // What a data access of the core reaches.
  typedef enum logic [2:0] {
    TargetNone, TargetImage, TargetMessage, TargetSection, TargetOutbox, TargetStack, TargetStart, TargetFinish
  } target_e;

  function automatic word_t merge_bytes(word_t stored, word_t written, logic [3:0] be);
    word_t mask = {{8{be[3]}}, {8{be[2]}}, {8{be[1]}}, {8{be[0]}}};
    return (stored & ~mask) | (written & mask);
  endfunction

  // The size of the message that starts with this beat.
  /* verilator lint_off UNUSEDSIGNAL */  // It looks at one field
  function automatic logic [15:0] message_bytes(storm_layout_pkg::beat_t beat);
    storm_layout_pkg::header_t header = beat[$bits(storm_layout_pkg::header_t)-1:0];
    return header.bytes;
  endfunction
  /* verilator lint_on UNUSEDSIGNAL */

endpackage
