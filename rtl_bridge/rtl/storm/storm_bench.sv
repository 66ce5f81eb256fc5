// The top for simulation: a storm, a valid for its fault, and two labels that tell the activations in the
// waves apart.
module storm_bench
  import storm_pkg::*;
  import storm_layout_pkg::*;
(
  /* verilator lint_off UNUSEDSIGNAL */
  input  logic [31:0]   node_i,
  input  logic [63:0]   time_ps_i,
  /* verilator lint_on UNUSEDSIGNAL */

  input  logic          clk_i,
  input  logic          rst_ni,
  input  logic          image_valid_i,
  input  image_index_t  image_index_i,
  input  word_t         image_data_i,
  input  logic          msg_in_valid_i,
  output logic          msg_in_ready_o,
  input  beat_t         msg_in_data_i,
  input  storm_e        storm_i,
  input  logic [15:0]   section_bytes_i,
  input  logic          ctx_in_valid_i,
  output logic          ctx_in_ready_o,
  input  beat_t         ctx_in_data_i,
  output logic          msg_out_valid_o,
  input  logic          msg_out_ready_i,
  output logic          msg_out_last_o,
  output beat_t         msg_out_data_o,
  output logic          ctx_out_valid_o,
  input  logic          ctx_out_ready_i,
  output section_row_t  ctx_out_row_o,
  output beat_t         ctx_out_data_o,
  output logic          done_o,
  output logic          fault_valid_o,
  output fault_e        fault_o,
  output word_t         fault_pc_o,
  output word_t         fault_addr_o
);

  storm u_storm (.*);

  assign fault_valid_o = fault_o != FaultNone;

endmodule
