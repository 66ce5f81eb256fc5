// Takes one message from its channel, and lets the core read it.
module storm_inbox
  import storm_pkg::*;
  import storm_layout_pkg::*;
#(
  localparam int IndexBits = $clog2(MessageBytes / 4)
) (
  input  logic                 clk_i,
  input  logic                 load_i,  // Falls between messages
  output logic                 loaded_o,

  input  logic                 valid_i,
  output logic                 ready_o,
  input  beat_t                data_i,

  input  logic                 req_i,
  input  logic [IndexBits-1:0] index_i,
  output word_t                rdata_o
);

  localparam int RowBits = $clog2(MessageBytes / BeatBytes);

  logic [RowBits-1:0] row_q;
  logic [15:0] bytes_q;
  beat_t unused_row;

  assign ready_o = load_i && !loaded_o;

  always_ff @(posedge clk_i) begin
    if (!load_i) begin
      row_q    <= '0;
      loaded_o <= 1'b0;
    end else if (valid_i && ready_o) begin
      automatic logic [15:0] bytes = row_q == '0 ? message_bytes(data_i) : bytes_q;
      row_q    <= row_q + 1'b1;
      bytes_q  <= bytes;
      loaded_o <= (32'(row_q) + 1) * BeatBytes >= 32'(bytes);
    end
  end

  storm_buffer #(.Bytes(MessageBytes)) u_buffer (
    .clk_i,
    .word_req_i  (req_i),
    .word_we_i   (1'b0),
    .word_be_i   ('0),
    .word_index_i(index_i),
    .word_wdata_i('0),
    .word_rdata_o(rdata_o),
    .row_write_i (valid_i && ready_o),
    .row_read_i  (1'b0),
    .row_index_i (row_q),
    .row_wdata_i (data_i),
    .row_rdata_o (unused_row)
  );

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (valid_i && ready_o) MessageFits : assert (32'(row_q) < MessageBytes / BeatBytes);
`endif

endmodule
