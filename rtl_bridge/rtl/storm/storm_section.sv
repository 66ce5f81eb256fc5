// Takes a context section from its channel, lets the core work on it, and returns the rows stored to.
module storm_section
  import storm_pkg::*;
  import storm_layout_pkg::*;
#(
  localparam int Rows      = SectionBytes / BeatBytes,
  localparam int RowBits   = $clog2(Rows),
  localparam int IndexBits = $clog2(SectionBytes / 4)
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  logic                 load_i,  // Falls between sections
  input  logic [15:0]          bytes_i,
  output logic                 loaded_o,
  input  logic                 drain_i,
  output logic                 drained_o,

  input  logic                 in_valid_i,
  output logic                 in_ready_o,
  input  beat_t                in_data_i,

  output logic                 out_valid_o,
  input  logic                 out_ready_i,
  output logic [RowBits-1:0]   out_row_o,
  output beat_t                out_data_o,

  input  logic                 req_i,
  input  logic                 we_i,
  input  logic [3:0]           be_i,
  input  logic [IndexBits-1:0] index_i,
  input  word_t                wdata_i,
  output word_t                rdata_o
);

  logic [RowBits-1:0] rows_loaded_q, next_dirty;
  logic [Rows-1:0] dirty_q;
  logic read_next;

  assign loaded_o   = 32'(rows_loaded_q) * BeatBytes >= 32'(bytes_i);
  assign in_ready_o = load_i && !loaded_o;
  assign drained_o  = dirty_q == '0 && !out_valid_o;
  assign read_next  = drain_i && dirty_q != '0 && (!out_valid_o || out_ready_i);

  always_comb begin
    next_dirty = '0;
    if (drain_i) next_dirty = RowBits'($countones(~dirty_q & (dirty_q - 1'b1)));
  end

  always_ff @(posedge clk_i) begin
    if (!load_i) rows_loaded_q <= '0;
    else if (in_valid_i && in_ready_o) rows_loaded_q <= rows_loaded_q + 1'b1;

    if (!rst_ni) begin
      dirty_q     <= '0;
      out_valid_o <= 1'b0;
    end else if (req_i && we_i) begin
      dirty_q[index_i[IndexBits-1-:RowBits]] <= 1'b1;
    end else if (read_next) begin
      dirty_q[next_dirty] <= 1'b0;
      out_valid_o         <= 1'b1;
      out_row_o           <= next_dirty;
    end else if (out_ready_i) begin
      out_valid_o <= 1'b0;
    end
  end

  storm_buffer #(.Bytes(SectionBytes)) u_buffer (
    .clk_i,
    .word_req_i  (req_i),
    .word_we_i   (we_i),
    .word_be_i   (be_i),
    .word_index_i(index_i),
    .word_wdata_i(wdata_i),
    .word_rdata_o(rdata_o),
    .row_write_i (in_valid_i && in_ready_o),
    .row_read_i  (read_next),
    .row_index_i (drain_i ? next_dirty : rows_loaded_q),
    .row_wdata_i (in_data_i),
    .row_rdata_o (out_data_o)
  );

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (rst_ni && load_i) SectionFits : assert (32'(bytes_i) <= SectionBytes);
`endif

endmodule
