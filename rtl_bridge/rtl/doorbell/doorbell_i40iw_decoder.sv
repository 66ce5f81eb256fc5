// Turns a write to a register of the i40iw personality into the message that it stands for. Each function has
// a window of its own, and a virtual function's registers lie at other offsets than the physical one's.
module doorbell_i40iw_decoder
  import doorbell_layout_pkg::*;
  import storm_layout_pkg::*;
(
  input  logic [63:0]          offset_i,
  input  logic [31:0]          value_i,
  input  logic                 narrow_i,  // Four bytes, not eight

  output logic                 known_o,
  output doorbell_head_t       doorbell_o,
  output doorbell_pkg::queue_t queue_o
);

  localparam int WindowBits = $clog2(BarWindowBytes);
  localparam int FunctionBits = $clog2(BarFunctions);

  logic [FunctionBits-1:0] window, owner;
  logic [63:0] forget_offset;
  logic in_bar, named, forgets_own, forgets_other;
  logic sends, arms, acknowledges, returns, heads, low, high;

  function automatic logic is_at(logic [63:0] physical, logic [63:0] virtual_offset);
    return 64'(offset_i[WindowBits-1:0]) == (window == '0 ? physical : virtual_offset);
  endfunction

  assign window        = offset_i[WindowBits+:FunctionBits];
  assign in_bar        = narrow_i && offset_i[63:WindowBits+FunctionBits] == '0;
  assign forget_offset = offset_i - BarForgetVfDescriptor;
  assign forgets_own   = offset_i == BarForgetDescriptor;
  assign forgets_other = offset_i[1:0] == '0 && forget_offset < 4 * (BarFunctions - 1);
  assign owner         = forgets_other ? forget_offset[2+:FunctionBits] + 1'b1 : window;

  always_comb begin
    sends = is_at(BarPfSendDoorbell, BarVfSendDoorbell) || is_at(BarPfUserPage, BarVfUserPage);
    arms = is_at(BarPfCqArm, BarVfCqArm) || is_at(BarPfUserPage + BarUserCqArm, BarVfUserPage + BarUserCqArm);
    acknowledges = is_at(BarPfCqAck, BarVfCqAck);
    returns = is_at(BarPfEventsReturned, BarVfEventsReturned);
    heads = is_at(BarPfControlHead, BarVfControlHead);
    low = is_at(BarPfControlContextLow, BarVfControlContextLow);
    high = is_at(BarPfControlContextHigh, BarVfControlContextHigh);
  end

  assign known_o       = in_bar && named;
  assign queue_o       = window == '0 ? doorbell_pkg::physical_queue(1'b0, 1'b1, {value_i[14:0], 1'b1}) :
                                        doorbell_pkg::virtual_queue(window, value_i[14:0]);

  always_comb begin
    named      = 1'b1;
    doorbell_o = '{object_type: ObjectFunction, body_bytes: 4, default: '0};
    if (sends) begin
      named = value_i[17:15] == '0;
      doorbell_o.kind = KindSendDoorbell;
      doorbell_o.object_type = ObjectIwarpQp;
      doorbell_o.index = 32'(value_i[14:0]);
    end else if (arms || acknowledges) begin
      named = !value_i[16];
      doorbell_o.kind = arms ? KindArmCq : KindCqEventConsumed;
      doorbell_o.object_type = ObjectCq;
      doorbell_o.index = 32'(value_i[15:0]);
    end else if (returns) begin
      doorbell_o.kind = KindEventsReturned;
      doorbell_o.body_low = 64'(value_i);
    end else if (heads) begin
      doorbell_o.kind = KindControlHead;
      doorbell_o.body_low = 64'(value_i[10:0]);
    end else if (low || high) begin
      doorbell_o.kind = KindControlContextHalf;
      doorbell_o.body_bytes = 8;
      doorbell_o.body_low = 64'({high, value_i});
    end else begin
      named = forgets_own || forgets_other;
      doorbell_o.kind = KindForgetDescriptor;
      doorbell_o.body_low = 64'({value_i[24:16], 4'b0, value_i[11:0]});
    end
    doorbell_o.index[5'(HeadFunctionShift)+:FunctionBits] = owner;
  end

endmodule
