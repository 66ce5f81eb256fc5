// Turns a write to a doorbell of the Everest personality into the message that it stands for. The address
// names the QP or CQ.
module doorbell_everest_decoder
  import doorbell_layout_pkg::*;
  import storm_layout_pkg::*;
(
  input  logic [63:0]          offset_i,
  input  logic [63:0]          value_i,
  input  logic                 narrow_i,  // Four bytes, not eight

  output logic                 known_o,
  output doorbell_head_t       doorbell_o,
  output doorbell_pkg::queue_t queue_o
);

  logic for_rdma, for_qp, for_cq, receive, unused_bits;
  logic [14:0] qp;
  logic [15:0] cq;
  completion_doorbell_body_t completion;

  assign qp          = offset_i[17:3];
  assign cq          = offset_i[18:3];
  assign receive     = value_i[0];
  assign unused_bits = ^{value_i[15:10], value_i[3:1]};
  assign for_rdma    = offset_i[2:0] == '0 && value_i[7:4] == 4'(EverestConnectionType);
  assign for_qp      = for_rdma && narrow_i && offset_i[63:18] == 46'(BarEverestQueues >> 18);
  assign for_cq      = for_rdma && !narrow_i && offset_i[63:19] == 45'(BarEverestCqs >> 19);
  assign known_o     = for_qp || for_cq || !narrow_i && offset_i == BarEverestSelect;
  assign queue_o     = doorbell_pkg::physical_queue(!narrow_i, narrow_i, narrow_i ? {qp, !receive} : cq);

  assign completion = '{
          consumer: value_i[63:32],
          arm_any: 8'(value_i[8]),
          arm_solicited: 8'(value_i[9]),
          default: '0
      };

  always_comb begin
    doorbell_o = '0;
    doorbell_o.body_bytes = for_cq ? 8 : 4;
    if (for_qp) begin
      doorbell_o.object_type = ObjectIwarpQp;
      doorbell_o.index = 32'(qp);
      doorbell_o.kind = receive ? KindReceiveDoorbell : KindSendDoorbell;
      doorbell_o.body_low = 64'(value_i[31:16]);
    end else if (for_cq) begin
      doorbell_o.object_type = ObjectCq;
      doorbell_o.index = 32'(cq);
      doorbell_o.kind = KindCompletionDoorbell;
      doorbell_o.body_low = completion;
    end else begin
      doorbell_o.object_type = ObjectFunction;
      doorbell_o.kind = KindSetPersonality;
      doorbell_o.body_low = EverestPersonality;
    end
  end

endmodule
