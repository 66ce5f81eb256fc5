// One storm core in its shell. An activation loads a message and a context section, runs the microcode on
// them, and drains the messages that it wrote and the rows of the section that it stored to.
//
// A beat moves in a cycle in which valid and ready are both high. No output depends on an input of the
// same cycle. Reset is synchronous, and keeps the image.
module storm
  import storm_pkg::*;
  import storm_layout_pkg::*;
(
  input  logic          clk_i,
  input  logic          rst_ni,

  // Load the image during reset, in rising order.
  input  logic          image_valid_i,
  input  image_index_t  image_index_i,
  input  word_t         image_data_i,

  // storm_i and section_bytes_i go with a message's first beat.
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

  output logic          done_o,   // For one cycle, after an activation's last beat
  output fault_e        fault_o,  // Stays until reset
  output word_t         fault_pc_o,
  output word_t         fault_addr_o
);

  typedef enum logic [2:0] {
    Busy,   // The core has not asked for work yet
    Idle,
    Load,
    Run,
    Drain
  } state_e;

  state_e state_d, state_q;
  storm_e storm_q;
  logic [15:0] section_bytes_q;
  word_t outbox_used_q;

  logic instr_req, instr_err, data_req, data_we, data_gnt;
  logic [3:0] data_be;
  word_t instr_addr, instr_rdata, data_addr, data_wdata, data_rdata, image_bytes;
  word_t image_rdata, message_rdata, section_rdata, outbox_rdata, stack_rdata;
  target_e target, target_q;
  fault_e core_fault;
  logic message_loaded, section_loaded, section_drained, outbox_drained, outbox_malformed, loaded;

  assign loaded  = state_q == Load && message_loaded && section_loaded;
  assign done_o  = state_q == Drain && section_drained && outbox_drained;
  assign fault_o = outbox_malformed ? FaultOutbox : core_fault;

  always_comb begin
    state_d = state_q;
    case (state_q)
      Busy:    if (target == TargetStart) state_d = Idle;
      Idle:    if (msg_in_valid_i) state_d = Load;
      Load:    if (loaded) state_d = Run;
      Run:     if (target == TargetFinish) state_d = Drain;
      default: if (done_o) state_d = target == TargetStart ? Idle : Busy;
    endcase
  end

  always_ff @(posedge clk_i) begin
    state_q  <= rst_ni ? state_d : Busy;
    target_q <= target;
    if (state_q == Idle) begin
      storm_q         <= storm_i;
      section_bytes_q <= section_bytes_i;
    end
    if (target == TargetFinish) outbox_used_q <= data_wdata;
  end

  // A read of Start waits for an activation.
  assign data_gnt = target != TargetNone && (target != TargetStart || loaded);

  always_comb begin
    case (target_q)
      TargetImage:   data_rdata = image_rdata;
      TargetMessage: data_rdata = message_rdata;
      TargetSection: data_rdata = section_rdata;
      TargetOutbox:  data_rdata = outbox_rdata;
      TargetStack:   data_rdata = stack_rdata;
      default:       data_rdata = 32'(storm_q);
    endcase
  end

  storm_core u_core (
    .clk_i,
    .rst_ni,
    .instr_req_o  (instr_req),
    .instr_addr_o (instr_addr),
    .instr_rdata_i(instr_rdata),
    .instr_err_i  (instr_err),
    .data_req_o   (data_req),
    .data_we_o    (data_we),
    .data_be_o    (data_be),
    .data_addr_o  (data_addr),
    .data_wdata_o (data_wdata),
    .data_gnt_i   (data_gnt),
    .data_err_i   (data_req && target == TargetNone),
    .data_rdata_i (data_rdata),
    .fault_o      (core_fault),
    .fault_pc_o,
    .fault_addr_o
  );

  storm_address_map u_address_map (
    .req_i          (data_req),
    .we_i           (data_we),
    .be_i           (data_be),
    .addr_i         (data_addr),
    .running_i      (state_q == Run),
    .image_bytes_i  (image_bytes),
    .section_bytes_i(section_bytes_q),
    .target_o       (target)
  );

  storm_image u_image (
    .clk_i,
    .load_valid_i (image_valid_i),
    .load_index_i (image_index_i),
    .load_data_i  (image_data_i),
    .bytes_o      (image_bytes),
    .instr_req_i  (instr_req),
    .instr_addr_i (instr_addr),
    .instr_rdata_o(instr_rdata),
    .instr_err_o  (instr_err),
    .data_req_i   (target == TargetImage),
    .data_index_i (data_addr[$clog2(ImageBytes)-1:2]),
    .data_rdata_o (image_rdata)
  );

  storm_inbox u_inbox (
    .clk_i,
    .load_i  (state_q inside {Idle, Load}),
    .loaded_o(message_loaded),
    .valid_i (msg_in_valid_i),
    .ready_o (msg_in_ready_o),
    .data_i  (msg_in_data_i),
    .req_i   (target == TargetMessage),
    .index_i (data_addr[$clog2(MessageBytes)-1:2]),
    .rdata_o (message_rdata)
  );

  storm_section u_section (
    .clk_i,
    .rst_ni,
    .load_i     (state_q == Load),
    .bytes_i    (section_bytes_q),
    .loaded_o   (section_loaded),
    .drain_i    (state_q == Drain),
    .drained_o  (section_drained),
    .in_valid_i (ctx_in_valid_i),
    .in_ready_o (ctx_in_ready_o),
    .in_data_i  (ctx_in_data_i),
    .out_valid_o(ctx_out_valid_o),
    .out_ready_i(ctx_out_ready_i),
    .out_row_o  (ctx_out_row_o),
    .out_data_o (ctx_out_data_o),
    .req_i      (target == TargetSection),
    .we_i       (data_we),
    .be_i       (data_be),
    .index_i    (data_addr[$clog2(SectionBytes)-1:2]),
    .wdata_i    (data_wdata),
    .rdata_o    (section_rdata)
  );

  storm_outbox u_outbox (
    .clk_i,
    .drain_i    (state_q == Drain),
    .used_i     (outbox_used_q),
    .drained_o  (outbox_drained),
    .malformed_o(outbox_malformed),
    .valid_o    (msg_out_valid_o),
    .ready_i    (msg_out_ready_i),
    .last_o     (msg_out_last_o),
    .data_o     (msg_out_data_o),
    .req_i      (target == TargetOutbox),
    .we_i       (data_we),
    .be_i       (data_be),
    .index_i    (data_addr[$clog2(OutboxBytes)-1:2]),
    .wdata_i    (data_wdata),
    .rdata_o    (outbox_rdata)
  );

  storm_stack u_stack (
    .clk_i,
    .req_i  (target == TargetStack),
    .we_i   (data_we),
    .be_i   (data_be),
    .index_i(data_addr[$clog2(StackBytes)-1:2]),
    .wdata_i(data_wdata),
    .rdata_o(stack_rdata)
  );

`ifndef SYNTHESIS
  // The storm's assertions are immediate, because sampling for concurrent ones slows Verilator by a tenth.
  always_ff @(posedge clk_i) if (image_valid_i) ImageLoadsInReset : assert (!rst_ni);
`endif

endmodule
