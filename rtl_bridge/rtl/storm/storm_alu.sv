// The operations of RV32I, Zba and Zbb that take one cycle.
module storm_alu
  import storm_pkg::*;
(
  input  alu_op_e op_i,
  input  word_t   a_i,
  input  word_t   b_i,
  output word_t   result_o
);

  function automatic word_t leading_zeros(word_t value);
    word_t count = 32;
    for (int i = 0; i < 32; i++) if (value[i]) count = 31 - i;
    return count;
  endfunction

  function automatic word_t rotate_right(word_t value, logic [4:0] amount);
    return 32'({value, value} >> amount);
  endfunction

  logic [4:0] shift;
  assign shift = b_i[4:0];

  always_comb begin
    case (op_i)
      AluAdd:    result_o = a_i + b_i;
      AluSub:    result_o = a_i - b_i;
      AluSlt:    result_o = 32'($signed(a_i) < $signed(b_i));
      AluSltu:   result_o = 32'(a_i < b_i);
      AluXor:    result_o = a_i ^ b_i;
      AluOr:     result_o = a_i | b_i;
      AluAnd:    result_o = a_i & b_i;
      AluSll:    result_o = a_i << shift;
      AluSrl:    result_o = a_i >> shift;
      AluSra:    result_o = $signed(a_i) >>> shift;
      AluSh1add: result_o = (a_i << 1) + b_i;
      AluSh2add: result_o = (a_i << 2) + b_i;
      AluSh3add: result_o = (a_i << 3) + b_i;
      AluAndn:   result_o = a_i & ~b_i;
      AluOrn:    result_o = a_i | ~b_i;
      AluXnor:   result_o = ~(a_i ^ b_i);
      AluClz:    result_o = leading_zeros(a_i);
      AluCtz:    result_o = $countones(~a_i & (a_i - 1));
      AluCpop:   result_o = $countones(a_i);
      AluMin:    result_o = $signed(a_i) < $signed(b_i) ? a_i : b_i;
      AluMinu:   result_o = a_i < b_i ? a_i : b_i;
      AluMax:    result_o = $signed(a_i) < $signed(b_i) ? b_i : a_i;
      AluMaxu:   result_o = a_i < b_i ? b_i : a_i;
      AluSextB:  result_o = {{24{a_i[7]}}, a_i[7:0]};
      AluSextH:  result_o = {{16{a_i[15]}}, a_i[15:0]};
      AluZextH:  result_o = {16'b0, a_i[15:0]};
      AluRol:    result_o = rotate_right(a_i, -shift);
      AluRor:    result_o = rotate_right(a_i, shift);
      AluOrcB:   result_o = {{8{|a_i[31:24]}}, {8{|a_i[23:16]}}, {8{|a_i[15:8]}}, {8{|a_i[7:0]}}};
      AluRev8:   result_o = {a_i[7:0], a_i[15:8], a_i[23:16], a_i[31:24]};
      default:   result_o = b_i;
    endcase
  end

endmodule
