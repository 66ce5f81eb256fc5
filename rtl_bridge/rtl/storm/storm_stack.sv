// The core's stack. Reads take a cycle.
module storm_stack
  import storm_pkg::*;
  import storm_layout_pkg::*;
#(
  localparam int IndexBits = $clog2(StackBytes / 4)
) (
  input  logic                 clk_i,
  input  logic                 req_i,
  input  logic                 we_i,
  input  logic [3:0]           be_i,
  input  logic [IndexBits-1:0] index_i,
  input  word_t                wdata_i,
  output word_t                rdata_o
);

  word_t words_q[StackBytes/4];

  always_ff @(posedge clk_i) begin
    if (req_i && we_i) words_q[index_i] <= merge_bytes(words_q[index_i], wdata_i, be_i);
    else if (req_i) rdata_o <= words_q[index_i];
  end

endmodule
