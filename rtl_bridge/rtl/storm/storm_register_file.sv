// The integer registers. A read sees the write of the same cycle, and a write to x0 is no write.
module storm_register_file
  import storm_pkg::*;
(
  input  logic  clk_i,
  input  reg_t  rs1_i,
  input  reg_t  rs2_i,
  output word_t rs1_value_o,
  output word_t rs2_value_o,
  input  reg_t  rd_i,
  input  word_t rd_value_i
);

  word_t registers_q[32];

  always_ff @(posedge clk_i) begin
    if (rd_i != '0) registers_q[rd_i] <= rd_value_i;
  end

  assign rs1_value_o = rs1_i == '0 ? '0 : rs1_i == rd_i ? rd_value_i : registers_q[rs1_i];
  assign rs2_value_o = rs2_i == '0 ? '0 : rs2_i == rd_i ? rd_value_i : registers_q[rs2_i];

endmodule
