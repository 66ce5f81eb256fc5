// The doorbell target: decodes writes to the BAR, queues them, and offers one every service_i cycles.
// docs/rtl/doorbell.md specifies it.
module doorbell
  import doorbell_layout_pkg::*;
#(
  parameter int Depth = 256
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic [13:0]       service_i,  // At least 1
  input  logic              aggregate_i,
  output logic              idle_o,

  input  logic              write_valid_i,
  output logic              write_ready_o,
  input  logic [63:0]       write_offset_i,
  input  logic [63:0]       write_value_i,
  input  logic [7:0]        write_bytes_i,

  output logic              receipt_valid_o,
  input  logic              receipt_ready_i,
  output doorbell_receipt_t receipt_o,

  output logic              head_valid_o,
  input  logic              head_ready_i,
  output doorbell_head_t    head_o
);

  doorbell_head_t qed, everest, i40iw, nes, decoded;
  doorbell_pkg::queue_t qed_queue, everest_queue, i40iw_queue, queue;
  logic is_qed, is_everest, is_i40iw, is_nes, known, absolute, flag, merges, room, waiting, take, pop;
  logic [13:0] rest_q;  // Cycles until the next doorbell may leave

  doorbell_qed_decoder u_qed (
    .offset_i  (write_offset_i),
    .value_i   (write_value_i),
    .narrow_i  (write_bytes_i == 8'd4),
    .known_o   (is_qed),
    .flag_o    (flag),
    .doorbell_o(qed),
    .queue_o   (qed_queue)
  );

  doorbell_everest_decoder u_everest (
    .offset_i  (write_offset_i),
    .value_i   (write_value_i),
    .narrow_i  (write_bytes_i == 8'd4),
    .known_o   (is_everest),
    .doorbell_o(everest),
    .queue_o   (everest_queue)
  );

  doorbell_i40iw_decoder u_i40iw (
    .offset_i  (write_offset_i),
    .value_i   (write_value_i[31:0]),
    .narrow_i  (write_bytes_i == 8'd4),
    .known_o   (is_i40iw),
    .doorbell_o(i40iw),
    .queue_o   (i40iw_queue)
  );

  doorbell_nes_decoder u_nes (
    .offset_i  (write_offset_i),
    .value_i   (write_value_i[31:0]),
    .narrow_i  (write_bytes_i == 8'd4),
    .known_o   (is_nes),
    .doorbell_o(nes)
  );

  assign known = is_qed || is_everest || is_i40iw || is_nes;
  assign decoded = is_nes ? nes : is_i40iw ? i40iw : is_everest ? everest : qed;
  assign queue = is_i40iw ? i40iw_queue : is_everest ? everest_queue : qed_queue;
  assign absolute = decoded.kind inside {
    storm_layout_pkg::KindSendDoorbell, storm_layout_pkg::KindReceiveDoorbell,
    storm_layout_pkg::KindCompletionDoorbell
  };

  doorbell_fifo #(
    .Depth(Depth)
  ) u_fifo (
    .clk_i,
    .rst_ni,
    .doorbell_i(decoded),
    .queue_i   (queue),
    .absolute_i(aggregate_i && absolute),
    .barrier_i (!aggregate_i || decoded.object_type == storm_layout_pkg::ObjectFunction),
    .merges_o  (merges),
    .room_o    (room),
    .push_i    (take && known),
    .valid_o   (waiting),
    .head_o,
    .pop_i     (pop)
  );

  assign write_ready_o = (room || !known) && (receipt_ready_i || !receipt_valid_o);
  assign take          = write_valid_i && write_ready_o;
  assign idle_o        = rest_q == '0;
  assign head_valid_o  = waiting && idle_o;
  assign pop           = head_valid_o && head_ready_i;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      receipt_valid_o <= 1'b0;
      rest_q          <= '0;
    end else begin
      receipt_valid_o <= take || receipt_valid_o && !receipt_ready_i;
      if (pop) rest_q <= service_i - 1'b1;
      else if (!idle_o) rest_q <= rest_q - 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (take) begin
      receipt_o.outcome <= 8'(flag || known && merges ? OutcomeMerged : known ? OutcomeQueued : OutcomeIgnored);
    end
  end

`ifndef SYNTHESIS
  int unsigned since_pop;

  always @(posedge clk_i) begin
    since_pop <= !rst_ni ? 32'(service_i) : pop ? 1 : since_pop + 32'(since_pop < 32'(service_i));
    if (rst_ni) begin
      OffersAfterExactlyTheServiceTime : assert (head_valid_o == (waiting && since_pop == 32'(service_i)));
      OnlyAReceiptHoldsUpAnEmptyFifo :
      assert (write_ready_o || waiting || receipt_valid_o && !receipt_ready_i);
      NoRegisterWriteMerges :
      assert (!(take && known && merges) || aggregate_i && decoded.object_type != storm_layout_pkg::ObjectFunction);
      NoCountMerges : assert (!(take && is_nes && merges));
      OneDecoderAtMost : assert (!take || $onehot0({is_qed, is_everest, is_i40iw, is_nes, flag}));
    end
  end
`endif

endmodule
