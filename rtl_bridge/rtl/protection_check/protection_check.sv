// Ustorm's handling of an inbound Write or Read whose key and pages the section holds: it grants or refuses.
// It also answers gaps and duplicates. Sends, windows, lists of 0 or 2 levels and whatever needs a fetch
// are declined.
module protection_check
  import storm_layout_pkg::*;
  import handler_pkg::*;
(
  input  logic       clk_i,
  input  logic       rst_ni,
  input  logic       msg_in_valid_i,
  output logic       msg_in_ready_o,
  input  beat_t      msg_in_data_i,
  input  logic       msg_in_last_i,
  input  logic       ctx_in_valid_i,
  output logic       ctx_in_ready_o,
  input  beat_t      ctx_in_data_i,
  input  logic       ctx_in_last_i,
  output logic       msg_out_valid_o,
  input  logic       msg_out_ready_i,
  output beat_t      msg_out_data_o,
  output logic       msg_out_last_o,
  output logic       ctx_out_valid_o,
  input  logic       ctx_out_ready_i,
  output logic [7:0] ctx_out_o,
  output beat_t      ctx_out_data_o,
  output logic       done_valid_o,
  input  logic       done_ready_i,
  output logic [7:0] done_o
);

  localparam logic [7:0] RemoteWrite = 8'd2, RemoteRead = 8'd4;
  localparam logic [7:0] Ack = 8'h1f, NakSequence = 8'h60, NakInvalid = 8'h61, NakAccess = 8'h62;
  localparam logic [7:0] EventInvalid = 8'd1, EventAccess = 8'd2;

  typedef enum logic [2:0] {
    Drop,
    ReportGap,
    AckAgain,
    RefuseInvalid,
    RefuseAccess,
    GrantWrite,
    GrantRead,
    Decline
  } outcome_e;

  message_t message;
  inbound_request_body_t request;
  ustorm_qp_section_t qp, next;
  message_t [2:0] messages;
  opcode_t opcode;
  outcome_e outcome_q;
  logic decided;

  assign request = inbound_request_body_t'(message.body);
  assign opcode  = decode(request.headers__opcode);

  handler_shell #(.SectionBits($bits(qp)), .Slots(3), .Latency(4)) u_shell (
    .*,
    .message_o (message),
    .section_o (qp),
    .decided_o (decided),
    .decline_i (outcome_q == Decline),
    .messages_i(messages),
    .section_i (next)
  );

  // Only a message's first packet names its target.
  logic [63:0] address;
  logic [31:0] bytes, key, offset, payload, left, next_page, next_in_page;
  logic [7:0] right;
  logic [1:0][63:0] addresses;
  logic [1:0][31:0] lengths;
  logic is_read, is_repeat, fits, has_key, permitted, continues, has_pages;

  assign is_read   = opcode.operation == Read;
  assign is_repeat = request.\sequence == Duplicate;
  assign address   = opcode.first ? request.headers__address : qp.responder__write_target__address;
  assign bytes     = opcode.first ? request.headers__dma_bytes : qp.responder__write_target__bytes;
  assign key       = opcode.first ? request.headers__key : qp.responder__write_target__key;
  assign offset    = opcode.first ? '0 : qp.responder__offset;
  assign payload   = request.headers__payload_bytes;
  assign left      = bytes - offset;
  assign right     = is_read ? RemoteRead : RemoteWrite;
  assign fits      = is_read || (opcode.last ? payload == left : payload < left);

  protection_walk u_walk (
    .clk_i,
    .qp_i          (qp),
    .generation_i  (message.header.key_generation),
    .address_i     (address),
    .bytes_i       (bytes),
    .key_i         (key),
    .right_i       (right),
    .offset_i      (offset),
    .payload_i     (payload),
    .has_key_o     (has_key),
    .permitted_o   (permitted),
    .continues_o   (continues),
    .has_pages_o   (has_pages),
    .addresses_o   (addresses),
    .lengths_o     (lengths),
    .next_page_o   (next_page),
    .next_in_page_o(next_in_page)
  );

  always_ff @(posedge clk_i) begin
    if (qp.responder__failed[0] || request.pass != qp.responder__pass) outcome_q <= Drop;
    else if (request.\sequence == Gap) outcome_q <= ReportGap;
    else if (is_repeat && !is_read) outcome_q <= AckAgain;
    else if (request.\sequence == Invalid) outcome_q <= RefuseInvalid;
    else if (!is_read && opcode.operation != Write) outcome_q <= Decline;
    else if (!fits || (qp.common__access & right) == '0) outcome_q <= RefuseInvalid;
    else if ((is_read ? bytes : payload) == '0) outcome_q <= is_read ? GrantRead : GrantWrite;
    else if (!continues && !has_key) outcome_q <= Decline;
    else if (!continues && !permitted) outcome_q <= RefuseAccess;
    else if (is_read) outcome_q <= GrantRead;
    else outcome_q <= has_pages ? GrantWrite : Decline;
  end

  logic refused, splits;
  assign refused = outcome_q inside {RefuseInvalid, RefuseAccess};
  assign splits  = lengths[1] != '0;

  always_comb begin
    next = qp;
    if (!(outcome_q inside {Drop, ReportGap, AckAgain})) begin
      {
        next.scratch__request__reserved, next.scratch__request__pass, next.scratch__request__sequence,
        next.scratch__request__frame, next.scratch__request__headers__dma_bytes,
        next.scratch__request__headers__key, next.scratch__request__headers__address,
        next.scratch__request__headers__payload_bytes, next.scratch__request__headers__msn,
        next.scratch__request__headers__psn, next.scratch__request__headers__syndrome,
        next.scratch__request__headers__solicited, next.scratch__request__headers__ack_request,
        next.scratch__request__headers__opcode
      } = request;
      next.scratch__on_response = 8'd0;
      if (!is_read && request.\sequence != Invalid) begin
        next.responder__write_target__address = address;
        next.responder__write_target__bytes   = bytes;
        next.responder__write_target__key     = key;
        next.responder__offset                = offset;
        if (outcome_q != RefuseInvalid && qp.scratch__responder_pages__generation != message.header.key_generation)
          next.scratch__responder_pages__cursor__left = '0;
      end
    end
    if (refused) next.responder__failed = 8'd1;
    if (outcome_q == GrantWrite || (outcome_q == GrantRead && !is_repeat)) begin
      next.responder__committed =
          32'(psn_t'(request.headers__psn + (is_read ? further_packets(bytes, qp.common__mtu_log2) : '0)));
      if (opcode.last) next.responder__msn = 32'(psn_t'(qp.responder__msn + 1));
    end
    if (outcome_q == GrantWrite && payload != '0) begin
      next.responder__offset                         = offset + payload;
      next.scratch__responder_pages__cursor__offset  = offset + payload;
      next.scratch__responder_pages__cursor__left    = left - payload;
      next.scratch__responder_pages__cursor__page    = next_page;
      next.scratch__responder_pages__cursor__in_page = next_in_page;
      next.scratch__gathering__fragments__0__address  = addresses[0];
      next.scratch__gathering__fragments__0__bytes    = lengths[0];
      next.scratch__gathering__fragments__0__reserved = '0;
      if (splits) begin
        next.scratch__gathering__fragments__1__address  = addresses[1];
        next.scratch__gathering__fragments__1__bytes    = lengths[1];
        next.scratch__gathering__fragments__1__reserved = '0;
      end
    end
  end

  header_t sender;
  answer_body_t answer;
  qp_fault_body_t fault;
  read_accepted_body_t read;
  /* verilator lint_off UNUSEDSIGNAL */
  place_payload_body_t place;  // Cut off after its last fragment
  /* verilator lint_on UNUSEDSIGNAL */

  always_comb begin
    sender               = message.header;
    sender.object__epoch = qp.common__epoch;
    sender.traffic_class = qp.common__traffic_class;

    {answer, fault, read, place} = '0;
    answer.psn = outcome_q == AckAgain ? qp.responder__committed : request.headers__psn;
    answer.msn = next.responder__msn;
    case (outcome_q)
      ReportGap:     answer.syndrome = NakSequence;
      RefuseInvalid: answer.syndrome = NakInvalid;
      RefuseAccess:  answer.syndrome = NakAccess;
      default:       answer.syndrome = Ack;
    endcase
    fault.\event = outcome_q == RefuseAccess ? EventAccess : EventInvalid;

    read.read__source__address = address;
    read.read__source__bytes   = bytes;
    read.read__source__key     = key;
    read.read__psn             = request.headers__psn;
    read.read__msn             = next.responder__msn;
    read.read__duplicate       = 8'(is_repeat);

    place.frame                 = request.frame;
    place.fragment_count        = splits ? 2 : 1;
    place.fragments__0__address = addresses[0];
    place.fragments__0__bytes   = lengths[0];
    place.fragments__1__address = splits ? addresses[1] : '0;
    place.fragments__1__bytes   = lengths[1];

    messages = '0;
    if (refused || outcome_q == Drop) messages[0] = discard(sender, request.frame);
    if (outcome_q == GrantRead) messages[0] = compose(sender, KindReadAccepted, $bits(read), body_t'(read));
    if (outcome_q == GrantWrite && payload != '0)
      messages[0] = compose(sender, KindPlacePayload, 64 + 128 * place.fragment_count, body_t'(place));
    if (outcome_q == GrantWrite ? request.headers__ack_request[0] : !(outcome_q inside {Drop, GrantRead}))
      messages[1] = compose(sender, KindAnswer, $bits(answer), body_t'(answer));
    if (refused) messages[2] = compose(sender, KindQpFault, $bits(fault), body_t'(fault));
  end

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && decided) begin
      TakesOnlyRequests : assert (message.header.kind == KindInboundRequest);
      if (outcome_q == GrantWrite && payload != '0) begin
        NothingHalfGathered : assert (qp.scratch__gathering__count == '0);
        WritesOnlyWhatIsChecked : assert (continues || (has_key && permitted));
        PayloadFitsAPage : assert (payload <= 32'd1 << qp.scratch__responder_pages__region__page_log2);
        if (continues) CursorEndsWithMessage : assert (qp.scratch__responder_pages__cursor__left == left);
      end
    end
  end
`endif

endmodule
