// MUL, MULH, MULHSU and MULHU. The result comes a cycle after the operands.
module storm_multiplier
  import storm_pkg::*;
(
  input  logic       clk_i,
  input  logic       valid_i,
  input  logic [1:0] op_i,     // The low bits of funct3
  input  word_t      a_i,
  input  word_t      b_i,
  output word_t      result_o
);

  localparam logic [1:0] Mul = 2'd0, Mulh = 2'd1, Mulhu = 2'd3;

  logic [63:0] product_q;
  logic        high_q;

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      product_q <= {{32{a_i[31] && op_i != Mulhu}}, a_i} * {{32{b_i[31] && op_i == Mulh}}, b_i};
      high_q    <= op_i != Mul;
    end
  end

  assign result_o = high_q ? product_q[63:32] : product_q[31:0];

endmodule
