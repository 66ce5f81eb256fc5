// Turns a write to a doorbell of the nes personality into the message that it stands for. They all count, so
// none names a queue to merge into.
module doorbell_nes_decoder
  import doorbell_layout_pkg::*;
  import storm_layout_pkg::*;
(
  input  logic [63:0]    offset_i,
  input  logic [31:0]    value_i,
  input  logic           narrow_i,  // Four bytes, not eight

  output logic           known_o,
  output doorbell_head_t doorbell_o
);

  logic for_qp, for_cq;
  cq_count_doorbell_body_t completion;

  assign for_qp  = narrow_i && offset_i == BarNesQueueDoorbell && value_i[22:15] == '0;
  assign for_cq  = narrow_i && offset_i == BarNesCqDoorbell && !value_i[28] && !value_i[31];
  assign known_o = for_qp || for_cq || !narrow_i && offset_i == BarNesSelect;

  assign completion = '{count: 16'(value_i[27:16]), arm_any: 8'(value_i[29]), arm_solicited: 8'(value_i[30])};

  always_comb begin
    doorbell_o = '{body_bytes: 4, default: '0};
    if (for_qp) begin
      doorbell_o.object_type = ObjectIwarpQp;
      doorbell_o.index = 32'(value_i[14:0]);
      doorbell_o.kind = value_i[23] ? KindSendCountDoorbell : KindReceiveCountDoorbell;
      doorbell_o.body_low = 64'(value_i[31:24]);
    end else if (for_cq) begin
      doorbell_o.object_type = ObjectCq;
      doorbell_o.index = 32'(value_i[15:0]);
      doorbell_o.kind = KindCqCountDoorbell;
      doorbell_o.body_low = 64'(completion);
    end else begin
      doorbell_o.object_type = ObjectFunction;
      doorbell_o.kind = KindSetPersonality;
      doorbell_o.body_low = NesPersonality;
    end
  end

endmodule
