// The channels of a hard-wired handler. It holds a message and a section still for the handler's logic, and
// `Latency` cycles later sends that logic's messages, in order, and the rows that it changed.
module handler_shell
  import storm_layout_pkg::*;
  import handler_pkg::*;
#(
  parameter int SectionBits = 256,
  parameter int Slots       = 2,
  parameter int Latency     = 1
) (
  input  logic                   clk_i,
  input  logic                   rst_ni,

  input  logic                   msg_in_valid_i,
  output logic                   msg_in_ready_o,
  input  beat_t                  msg_in_data_i,
  input  logic                   msg_in_last_i,
  input  logic                   ctx_in_valid_i,
  output logic                   ctx_in_ready_o,
  input  beat_t                  ctx_in_data_i,
  input  logic                   ctx_in_last_i,
  output logic                   msg_out_valid_o,
  input  logic                   msg_out_ready_i,
  output beat_t                  msg_out_data_o,
  output logic                   msg_out_last_o,
  output logic                   ctx_out_valid_o,
  input  logic                   ctx_out_ready_i,
  output logic [7:0]             ctx_out_o,
  output beat_t                  ctx_out_data_o,
  output logic                   done_valid_o,
  input  logic                   done_ready_i,
  output logic [7:0]             done_o,

  output message_t               message_o,
  output logic [SectionBits-1:0] section_o,
  output logic                   decided_o,  // The logic's results are taken in this cycle
  input  logic                   decline_i,
  input  message_t [Slots-1:0]   messages_i,
  input  logic [SectionBits-1:0] section_i
);

  localparam int Rows = (SectionBits + $bits(beat_t) - 1) / $bits(beat_t);

  beat_t [1:0] message_q, outgoing;
  beat_t [Rows-1:0] before_q, after;
  logic [$clog2(Rows)-1:0] row_in_q, row_out;
  logic [$clog2(Slots)-1:0] slot;
  logic [$clog2(Latency+1)-1:0] waited_q;
  logic has_message_q, has_section_q, draining_q, second_beat_q;
  logic [Rows-1:0] rows_q;  // Still to be sent
  logic [Slots-1:0] slots_q;

  assign message_o = message_q;
  assign section_o = SectionBits'(before_q);
  assign after     = $bits(after)'(section_i);
  assign decided_o = has_message_q && has_section_q && !draining_q && int'(waited_q) == Latency;

  always_comb begin
    row_out = '0;
    slot    = '0;
    for (int i = Rows - 1; i >= 0; i--) if (rows_q[i]) row_out = $bits(row_out)'(i);
    for (int i = Slots - 1; i >= 0; i--) if (slots_q[i]) slot = $bits(slot)'(i);
  end

  assign outgoing        = messages_i[slot];
  assign msg_in_ready_o  = !has_message_q;
  assign ctx_in_ready_o  = !has_section_q;
  assign msg_out_valid_o = slots_q != '0;
  assign msg_out_data_o  = outgoing[second_beat_q];
  assign msg_out_last_o  = second_beat_q || 32'(messages_i[slot].header.bytes) <= BeatBytes;
  assign ctx_out_valid_o = rows_q != '0;
  assign ctx_out_o       = 8'(row_out);
  assign ctx_out_data_o  = after[row_out];
  assign done_valid_o    = draining_q && !msg_out_valid_o && !ctx_out_valid_o;
  assign done_o          = 8'(decline_i);

  always_ff @(posedge clk_i) begin
    if (msg_in_valid_i && msg_in_ready_o) begin
      message_q[msg_in_last_i] <= msg_in_data_i;
      has_message_q            <= msg_in_last_i;
    end
    if (ctx_in_valid_i && ctx_in_ready_o) begin
      before_q[row_in_q] <= ctx_in_data_i;
      row_in_q           <= row_in_q + 1'b1;
      has_section_q      <= ctx_in_last_i;
    end
    if (has_message_q && has_section_q) waited_q <= waited_q + 1'b1;
    if (decided_o) begin
      draining_q <= 1'b1;
      if (!decline_i) begin
        for (int i = 0; i < Rows; i++) rows_q[i] <= after[i] != before_q[i];
        for (int i = 0; i < Slots; i++) slots_q[i] <= messages_i[i].header.bytes != '0;
      end
    end
    if (msg_out_valid_o && msg_out_ready_i) begin
      second_beat_q <= !msg_out_last_o;
      slots_q[slot] <= !msg_out_last_o;
    end
    if (ctx_out_valid_o && ctx_out_ready_i) rows_q[row_out] <= 1'b0;

    if (!rst_ni || (done_valid_o && done_ready_i)) begin
      {has_message_q, has_section_q, draining_q, second_beat_q} <= '0;
      {row_in_q, waited_q, rows_q, slots_q} <= '0;
    end
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      if (ctx_in_valid_i && ctx_in_ready_o) SectionIsWhole : assert (ctx_in_last_i == (int'(row_in_q) == Rows - 1));
      if (decided_o) MessageHasTwoBeats : assert ((32'(message_o.header.bytes) - 1) / BeatBytes == 1);
      if (msg_out_valid_o || ctx_out_valid_o) DeclinesInSilence : assert (!decline_i);
    end
  end
`endif

endmodule
