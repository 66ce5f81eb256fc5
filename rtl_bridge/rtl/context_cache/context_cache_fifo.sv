// A FIFO with a word for every tag. Each word in it holds a tag of its own, so it cannot overflow.
module context_cache_fifo
  import context_cache_layout_pkg::*;
#(
  parameter int Width = 1
) (
  input  logic             clk_i,
  input  logic             rst_ni,

  input  logic             push_i,
  input  logic [Width-1:0] data_i,

  output logic             valid_o,
  input  logic             pop_i,
  output logic [Width-1:0] data_o
);

  localparam int IndexBits = $clog2(Tags);

  logic [Width-1:0] words_q[2**IndexBits];
  logic [IndexBits:0] head_q, tail_q;

  assign valid_o = head_q != tail_q;
  assign data_o  = words_q[head_q[IndexBits-1:0]];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      head_q <= '0;
      tail_q <= '0;
    end else begin
      if (pop_i) head_q <= head_q + 1'b1;
      if (push_i) tail_q <= tail_q + 1'b1;
    end
    if (push_i) words_q[tail_q[IndexBits-1:0]] <= data_i;
  end

`ifndef SYNTHESIS
  logic [IndexBits:0] used;
  assign used = tail_q - head_q;

  NoMoreWordsThanTags :
  assert property (@(posedge clk_i) disable iff (!rst_ni) 64'(used) <= Tags);
`endif

endmodule
