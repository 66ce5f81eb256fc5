// Holds each grant back, so that a hit takes latency_i cycles from its lock to its grant, or two if that
// is more.
module context_cache_grants
  import context_cache_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic [15:0] latency_i,
  output logic        pending_o,

  input  logic        push_i,
  input  grant_t      grant_i,

  output logic        valid_o,
  input  logic        ready_i,
  output grant_t      grant_o
);

  // A cycle in the command register, and one in this queue.
  localparam logic [15:0] PipelineCycles = 2;

  logic [15:0] time_q, time_d, pushed_at;

  // Time stands while the head is held up, so no age can wrap.
  assign time_d  = (valid_o ? ready_i : pending_o) ? time_q + 1'b1 : time_q;
  assign valid_o = pending_o && time_q - pushed_at + PipelineCycles >= latency_i;

  always_ff @(posedge clk_i) time_q <= rst_ni ? time_d : '0;

  context_cache_fifo #(.Width($bits({time_d, grant_i}))) u_queue (
    .clk_i,
    .rst_ni,
    .push_i,
    .data_i ({time_d, grant_i}),
    .valid_o(pending_o),
    .pop_i  (valid_o && ready_i),
    .data_o ({pushed_at, grant_o})
  );

`ifndef SYNTHESIS
  // One grant at a time is timed, leaving out the cycles in which the output was held up.
  logic timing_q;
  tag_t timed_q;
  int unsigned waited_q;

  always_ff @(posedge clk_i) begin
    timing_q <= rst_ni && (timing_q ? !(valid_o && grant_o.tag == timed_q) : push_i);
    timed_q  <= timing_q ? timed_q : grant_i.tag;
    waited_q <= timing_q ? waited_q + (!valid_o || ready_i ? 1 : 0) : 2;
  end

  GrantComesOnTime :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   timing_q && grant_o.tag == timed_q |-> valid_o == (waited_q >= 32'(latency_i)));
`endif

endmodule
