// A FIFO whose entries come out delay_i cycles after they went in, and no sooner than the next cycle.
module hmc_delay_queue #(
  parameter int Width = 1,
  parameter int Depth = 64  // A power of two
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic [15:0]      delay_i,
  output logic             idle_o,

  input  logic             push_i,
  output logic             room_o,
  input  logic [Width-1:0] data_i,

  output logic             valid_o,
  input  logic             ready_i,
  output logic [Width-1:0] data_o
);

  localparam int IndexBits = $clog2(Depth);

  logic [Width-1:0] data_q[Depth];
  logic [15:0] pushed_at_q[Depth];
  logic [15:0] time_q, age;
  logic [IndexBits:0] head_q, tail_q, used;
  logic pop;

  assign used    = tail_q - head_q;
  assign room_o  = !used[IndexBits];
  assign age     = time_q - pushed_at_q[head_q[IndexBits-1:0]];
  assign valid_o = used != 0 && age >= delay_i;
  assign data_o  = data_q[head_q[IndexBits-1:0]];
  assign pop     = valid_o && ready_i;
  assign idle_o  = used == 0 || valid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      time_q <= '0;
      head_q <= '0;
      tail_q <= '0;
    end else begin
      // Time stands while the head is held up, so no age can wrap.
      if (push_i || pop || !idle_o) time_q <= time_q + 1'b1;
      if (pop) head_q <= head_q + 1'b1;
      if (push_i) begin
        data_q[tail_q[IndexBits-1:0]]      <= data_i;
        pushed_at_q[tail_q[IndexBits-1:0]] <= time_q;
        tail_q                             <= tail_q + 1'b1;
      end
    end
  end

`ifndef SYNTHESIS
  NoPushWhenFull :
  assert property (@(posedge clk_i) disable iff (!rst_ni) push_i |-> int'(used) < Depth);
  TimeRunsWhileEntriesLeave :
  assert property (@(posedge clk_i) disable iff (!rst_ni) pop |=> !$stable(time_q));
`endif

endmodule
