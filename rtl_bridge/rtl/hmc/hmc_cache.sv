// A set-associative cache, which does one operation a cycle. The low bits of a key choose its set. key_i
// comes straight from a register, which serves as the memories' address register.
module hmc_cache
  import hmc_pkg::*;
  import hmc_layout_pkg::FirstRandomState;
#(
  parameter int Sets      = 1,
  parameter int Ways      = 1,
  parameter int KeyBits   = 1,
  parameter int ValueBits = 1
) (
  input  logic                 clk_i,
  input  logic                 rst_ni,
  input  policy_e              policy_i,
  input  logic                 clear_i,
  input  int unsigned          clear_row_i,

  input  logic [KeyBits-1:0]   key_i,
  output logic                 hit_o,
  output logic [ValueBits-1:0] value_o,

  input  logic                 touch_i,  // A hit counts as a use
  input  logic                 write_i,  // A use too. On a miss it takes a free way, or else evicts
  input  logic [ValueBits-1:0] value_i,

  input  logic                 erase_i,  // Drops the keys from first_i to last_i that are in key_i's set
  input  logic [KeyBits-1:0]   first_i,
  input  logic [KeyBits-1:0]   last_i
);

  localparam int SetBits = $clog2(Sets);

  typedef logic [KeyBits-1:0] key_t;
  typedef logic [KeyBits-SetBits-1:0] tag_t;
  typedef logic [Ways-1:0] ways_t;
  // Bit b of row a says that way a was used after way b. A use sets all that concerns its way, so the
  // order is known by the time a set is full, and needs no reset. Only Lru counts a hit as a use.
  typedef ways_t [Ways-1:0] order_t;

  tag_t [Ways-1:0] tags_q[Sets];
  logic [Ways-1:0][ValueBits-1:0] values_q[Sets];
  order_t order_q[Sets];

  int unsigned set, way;
  ways_t valid, matching, doomed, oldest, victim, candidates, chosen;
  logic [31:0] random_q;
  logic fills;

  function automatic order_t after_use(order_t order, ways_t used);
    for (int w = 0; w < Ways; w++) order[w] = (used[w] ? '1 : order[w]) & ~used;
    return order;
  endfunction

  assign set = 32'(key_i) % Sets;

  always_comb begin
    for (int w = 0; w < Ways; w++) begin
      automatic key_t key = key_t'(tags_q[set][w]) << SetBits | key_t'(set);
      matching[w] = valid[w] && key == key_i;
      doomed[w]   = key >= first_i && key <= last_i;
      oldest[w]   = order_q[set][w] == '0;
    end
  end

  assign hit_o      = |matching;
  assign fills      = write_i && !hit_o;
  assign victim     = policy_i == Random ? ways_t'(1) << (random_q % Ways) : oldest;
  assign candidates = hit_o ? matching : &valid ? victim : ~valid;
  assign chosen     = candidates & -candidates;  // The lowest
  assign way        = $countones(ways_t'(chosen - 1'b1));
  assign value_o    = values_q[set][way];

  always_ff @(posedge clk_i) begin
    if (write_i) begin
      tags_q[set][way]   <= tag_t'(key_i >> SetBits);
      values_q[set][way] <= value_i;
    end
    if (fills || (policy_i == Lru && hit_o && (write_i || touch_i)))
      order_q[set] <= after_use(order_q[set], chosen);

    if (!rst_ni) random_q <= 32'(FirstRandomState);
    else if (fills && &valid) random_q <= xorshift32(random_q);
  end

  hmc_flags #(.Words(Sets), .Width(Ways)) u_valid (
    .clk_i,
    .clear_i,
    .clear_row_i,
    .index_i(set),
    .flags_o(valid),
    .write_i(write_i || erase_i),
    .flags_i(erase_i ? valid & ~doomed : valid | chosen)
  );

`ifndef SYNTHESIS
  KeyIsInOneWay :
  assert property (@(posedge clk_i) disable iff (!rst_ni) touch_i || write_i |-> $onehot0(matching));
  FullSetHasOneOldest :
  assert property (@(posedge clk_i) disable iff (!rst_ni) write_i && &valid |-> $onehot(oldest));
  OneOperation :
  assert property (@(posedge clk_i) disable iff (!rst_ni) $onehot0({clear_i, touch_i, write_i, erase_i}));
`endif

endmodule
