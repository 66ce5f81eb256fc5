// DIV, DIVU, REM and REMU, a bit a cycle. Any operands take 34 cycles, and must be held that long.
module storm_divider
  import storm_pkg::*;
(
  input  logic       clk_i,
  input  logic       rst_ni,
  input  logic       valid_i,
  input  logic [1:0] op_i,     // The low bits of funct3: {remainder, unsigned}
  input  word_t      a_i,
  input  word_t      b_i,
  output logic       done_o,
  output word_t      result_o
);

  localparam logic [5:0] LastStep = 6'd33;

  function automatic word_t negate_if(logic negate, word_t value);
    return negate ? -value : value;
  endfunction

  logic [5:0] step_q;
  word_t divisor_q, remainder_q;
  word_t quotient_q;  // The dividend leaves at the top as the quotient enters at the bottom
  logic  negative_q;

  assign done_o   = step_q == LastStep;
  assign result_o = negate_if(negative_q, op_i[1] ? remainder_q : quotient_q);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || !valid_i || done_o) step_q <= '0;
    else step_q <= step_q + 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (valid_i && step_q == '0) begin
      quotient_q  <= negate_if(!op_i[0] && a_i[31], a_i);
      divisor_q   <= negate_if(!op_i[0] && b_i[31], b_i);
      remainder_q <= '0;
      // Division by zero gives all ones, whatever the dividend's sign.
      negative_q  <= !op_i[0] && (op_i[1] ? a_i[31] : a_i[31] != b_i[31] && b_i != '0);
    end else if (valid_i) begin
      automatic logic [32:0] shifted = {remainder_q, quotient_q[31]};
      automatic logic fits = shifted >= {1'b0, divisor_q};
      remainder_q <= fits ? shifted[31:0] - divisor_q : shifted[31:0];
      quotient_q  <= {quotient_q[30:0], fits};
    end
  end

endmodule
