// Turns a write to the BAR of the qed personality into the message that it stands for.
module doorbell_qed_decoder
  import doorbell_layout_pkg::*;
  import storm_layout_pkg::*;
(
  input  logic [63:0]          offset_i,
  input  logic [63:0]          value_i,
  input  logic                 narrow_i,  // Four bytes, not eight

  output logic                 known_o,
  output logic                 flag_o,    // iWARP's second receive doorbell, which is no message
  output doorbell_head_t       doorbell_o,
  output doorbell_pkg::queue_t queue_o
);

  logic [15:0] cid;
  logic [31:0] low, high;
  logic [63:0] range_offset, segment_offset;
  logic aligned, iwarp, iwarp_send;

  assign cid            = value_i[15:0];
  assign {high, low}    = value_i;
  assign range_offset   = offset_i - BarObjectRanges;
  assign segment_offset = offset_i - BarSegments;
  assign aligned        = offset_i[2:0] == '0;
  assign iwarp          = narrow_i && !cid[15] && offset_i[63:12] == 52'(BarIwarpPage >> 12);
  assign iwarp_send     = offset_i[11:0] == 12'(BarSendDoorbell);
  assign flag_o         = iwarp && offset_i[11:0] == 12'(BarIwarpFlagDoorbell) && low[31:16] == 16'(ReceiveFlag);
  assign queue_o        = doorbell_pkg::physical_queue(!narrow_i, iwarp, iwarp ? {cid[14:0], iwarp_send} : cid);

  completion_doorbell_body_t completion;
  set_object_range_body_t object_range;
  set_segment_body_t segment;

  assign completion = '{
          consumer: high,
          arm_any: 8'(value_i[20]),
          arm_solicited: 8'(value_i[19]),
          default: '0
      };
  assign object_range = '{first_page: high, count: low, \type : range_offset[10:3], default: '0};
  assign segment = '{
          address: {value_i[63:12], 12'b0},
          segment: segment_offset[34:3],
          valid: 8'(value_i[0]),
          direct: 8'(value_i[1]),
          default: '0
      };

  function automatic doorbell_head_t message(message_kind_e kind, logic [7:0] bytes, logic [127:0] body);
    return '{
        object_type: ObjectFunction,
        kind: kind,
        body_bytes: bytes,
        body_low: body[63:0],
        body_high: body[127:64],
        default: '0
    };
  endfunction

  always_comb begin
    known_o    = 1'b1;
    doorbell_o = '0;
    if (iwarp) begin
      known_o = iwarp_send || offset_i[11:0] == 12'(BarIwarpReceiveDoorbell);
      doorbell_o = message(iwarp_send ? KindSendDoorbell : KindReceiveDoorbell, 4, 128'(value_i[31:16]));
      doorbell_o.object_type = ObjectIwarpQp;
      doorbell_o.index = 32'(cid);
    end else if (narrow_i) begin
      // A QP's odd connection id is its requester's.
      known_o = offset_i == (cid[0] ? BarSendDoorbell : BarReceiveDoorbell);
      doorbell_o = message(cid[0] ? KindSendDoorbell : KindReceiveDoorbell, 4, 128'(value_i[31:16]));
      doorbell_o.object_type = ObjectQp;
      doorbell_o.index = 32'(cid[15:1]);
    end else if (aligned && range_offset < 8 * ObjectRanges) begin
      doorbell_o = message(KindSetObjectRange, 12, 128'(object_range));
    end else if (aligned && segment_offset < 8 * Segments) begin
      doorbell_o = message(KindSetSegment, 16, segment);
    end else begin
      unique case (offset_i)
        BarCqDoorbell: begin
          known_o = value_i[25:24] == 2'(CommandSet);
          doorbell_o = message(KindCompletionDoorbell, 8, 128'(completion));
          doorbell_o.object_type = ObjectCq;
          doorbell_o.index = 32'(cid);
        end
        BarMacAddress:           doorbell_o = message(KindSetMacAddress, 8, 128'(value_i));
        BarIpAddress:            doorbell_o = message(KindSetIpAddress, 4, 128'(low));
        BarControlRing:          doorbell_o = message(KindSetControlRing, 8, 128'(value_i));
        BarControlProducer:      doorbell_o = message(KindControlDoorbell, 4, 128'(low));
        BarEventConsumer:        doorbell_o = message(KindEventDoorbell, 4, 128'(low));
        BarNotificationConsumer: doorbell_o = message(KindNotificationDoorbell, 4, 128'(low));
        BarForgetPageList:       doorbell_o = message(KindForgetPageList, 8, 128'(value_i));
        default:                 known_o = 1'b0;
      endcase
    end
  end

endmodule
