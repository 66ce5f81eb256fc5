// Lets the core write messages, and then sends them in order. It stops at one that is malformed.
module storm_outbox
  import storm_pkg::*;
  import storm_layout_pkg::*;
#(
  localparam int IndexBits = $clog2(OutboxBytes / 4)
) (
  input  logic                 clk_i,
  input  logic                 drain_i,  // Falls between activations
  input  word_t                used_i,   // Bytes, as the microcode gave them
  output logic                 drained_o,
  output logic                 malformed_o,

  output logic                 valid_o,
  input  logic                 ready_i,
  output logic                 last_o,
  output beat_t                data_o,

  input  logic                 req_i,
  input  logic                 we_i,
  input  logic [3:0]           be_i,
  input  logic [IndexBits-1:0] index_i,
  input  word_t                wdata_i,
  output word_t                rdata_o
);

  localparam int RowBits = $clog2(OutboxBytes / BeatBytes);

  logic [RowBits:0] rows_read_q;
  logic holding_q;  // data_o is a beat that has not been taken
  logic first_q;  // That beat starts a message
  word_t left_q, left;  // Bytes of its message, from that beat on
  logic all_read, read_next;

  assign all_read  = 32'(rows_read_q) * BeatBytes == used_i;
  assign read_next = drain_i && !all_read && !malformed_o && (!holding_q || ready_i);
  assign drained_o = all_read && !holding_q;
  assign valid_o   = holding_q && !malformed_o;
  assign last_o    = left <= BeatBytes;

  always_comb begin
    left        = left_q;
    malformed_o = drain_i && (used_i > OutboxBytes || used_i % BeatBytes != 0);
    if (holding_q && first_q) begin
      left        = 32'(message_bytes(data_o));
      malformed_o = left < HeaderBytes || left > MessageBytes || left % 4 != 0 ||
                    (32'(rows_read_q) - 1) * BeatBytes + left > used_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (!drain_i) begin
      rows_read_q <= '0;
      holding_q   <= 1'b0;
      first_q     <= 1'b1;
    end else begin
      if (valid_o && ready_i) begin
        holding_q <= 1'b0;
        first_q   <= last_o;
        left_q    <= left - BeatBytes;
      end
      if (read_next) begin
        holding_q   <= 1'b1;
        rows_read_q <= rows_read_q + 1'b1;
      end
    end
  end

  storm_buffer #(.Bytes(OutboxBytes)) u_buffer (
    .clk_i,
    .word_req_i  (req_i),
    .word_we_i   (we_i),
    .word_be_i   (be_i),
    .word_index_i(index_i),
    .word_wdata_i(wdata_i),
    .word_rdata_o(rdata_o),
    .row_write_i (1'b0),
    .row_read_i  (read_next),
    .row_index_i (rows_read_q[RowBits-1:0]),
    .row_wdata_i ('0),
    .row_rdata_o (data_o)
  );

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) if (drain_i && drained_o) EndsOnWholeMessage : assert (first_q);
`endif

endmodule
