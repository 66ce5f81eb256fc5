// One pool of slots, with the queue of locks that wait for one. In a cycle it works on one entry, either
// for the head of its queue (serve_i) or for a command (execute_i).
module context_cache_pool
  import context_cache_pkg::*;
  import context_cache_layout_pkg::*;
#(
  parameter int Entries = 1
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  policy_e     policy_i,
  input  logic        seed_valid_i,
  input  logic [31:0] seed_i,

  input  logic        may_load_i,
  output logic        busy_o,  // It can do something without a command
  input  logic        serve_i,
  output logic        congested_o,
  output logic        short_o,

  input  logic        execute_i,
  /* verilator lint_off UNUSEDSIGNAL */  // Entry numbers are as wide as the largest pool needs
  input  command_t    command_i,
  /* verilator lint_on UNUSEDSIGNAL */
  output logic        done_o,
  output logic        filled_o,

  output logic        grant_valid_o,
  output grant_t      grant_o,

  output logic        transfer_valid_o,
  input  logic        transfer_ready_i,
  output transfer_t   transfer_o
);

  localparam int Bits = index_bits(Entries);

  typedef logic [Bits-1:0] entry_t;
  typedef logic [Bits:0] count_t;

  function automatic count_t slots_of(kind_e kind);
    return kind == Qp ? count_t'(SlotsPerQp) : count_t'(1);
  endfunction

  // The state of each entry. The locks that wait for its load are a list through next_waiter_q.
  logic [15:0] locks_q[Entries];
  logic dirty_q[Entries], loading_q[Entries];
  tag_t first_waiter_q[Entries], last_waiter_q[Entries], next_waiter_q[2**$bits(tag_t)];

  // Free entries: a stack of those that were evicted, and then those from unused_q on.
  entry_t spares_q[Entries];
  count_t spare_count_q, unused_q, free_slots_q;

  lock_t head, lock;
  object_t resident;
  entry_t entry, found, free_entry, oldest, drawn;
  logic [15:0] locks;
  logic missed_q;  // The head of the queue has been searched for in vain
  logic clearing, hit, miss, any_unlocked, has_room, head_is_new, head_may_load;
  logic searching, loading, evicting, starving, load, evict, pinned, unfilled;
  logic locking, unlocking, filling, enqueue, wake, first_lock, last_unlock;

  // The head of the queue.
  assign has_room      = free_slots_q >= slots_of(head.object.kind);
  assign head_is_new   = congested_o && !missed_q;
  assign head_may_load = missed_q && may_load_i;
  assign busy_o        = clearing || head_is_new || head_may_load && (has_room || any_unlocked || !short_o);

  assign searching = serve_i && head_is_new;
  assign loading   = serve_i && head_may_load && has_room;
  assign evicting  = serve_i && head_may_load && !has_room && any_unlocked;
  assign starving  = serve_i && head_may_load && !has_room && !any_unlocked;
  assign load      = loading && transfer_ready_i;
  assign evict     = evicting && !pinned && (!dirty_q[entry] || transfer_ready_i);

  // Commands. While a miss is short of slots, hits queue too, or busy contexts could starve it. A fill first
  // frees its load, which may give the queues work, and then grants one waiter a cycle.
  assign locking   = execute_i && command_i.op == Lock;
  assign unlocking = execute_i && command_i.op == Unlock;
  assign filling   = execute_i && command_i.op == Fill;
  assign enqueue   = locking && (short_o || miss);
  assign filled_o  = filling && unfilled;
  assign wake      = filling && !unfilled;
  assign done_o    = locking && hit || enqueue || unlocking || wake && grant_o.tag == last_waiter_q[entry];

  assign lock       = locking ? command_i.lock : head;
  assign free_entry = spare_count_q != 0 ? spares_q[entry_t'(spare_count_q - 1'b1)] : entry_t'(unused_q);

  always_comb begin
    if (searching || locking) entry = found;
    else if (loading) entry = free_entry;
    else if (evicting) entry = policy_i == Random ? drawn : oldest;
    else entry = entry_t'(command_i.entry);
  end

  assign locks       = locks_q[entry];
  assign pinned      = locks != 0;
  assign unfilled    = loading_q[entry];
  assign first_lock  = hit && !pinned;
  assign last_unlock = unlocking && locks == 1;

  assign grant_valid_o    = hit && !unfilled || wake;
  assign grant_o          = '{entry: number_t'(entry), tag: wake ? first_waiter_q[entry] : lock.tag};
  assign transfer_valid_o = loading || evicting && !pinned && dirty_q[entry];
  assign transfer_o       = '{entry: number_t'(entry), object: loading ? head.object : resident, write_back: evicting};

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      missed_q      <= 1'b0;
      short_o       <= 1'b0;
      spare_count_q <= '0;
      unused_q      <= '0;
      free_slots_q  <= count_t'(Entries);
    end else if (load) begin
      missed_q     <= 1'b0;
      short_o      <= 1'b0;
      free_slots_q <= free_slots_q - slots_of(head.object.kind);
      if (spare_count_q != 0) spare_count_q <= spare_count_q - 1'b1;
      else unused_q <= unused_q + 1'b1;
    end else if (evict) begin
      free_slots_q                      <= free_slots_q + slots_of(resident.kind);
      spares_q[entry_t'(spare_count_q)] <= entry;
      spare_count_q                     <= spare_count_q + 1'b1;
    end else if (starving) begin
      short_o <= 1'b1;
    end else if (searching) begin
      missed_q <= miss;
    end
  end

  always_ff @(posedge clk_i) begin
    if (load) begin
      locks_q[entry]        <= 16'd1;
      dirty_q[entry]        <= 1'b0;
      loading_q[entry]      <= 1'b1;
      first_waiter_q[entry] <= lock.tag;
      last_waiter_q[entry]  <= lock.tag;
    end else if (hit) begin
      locks_q[entry] <= locks + 1'b1;
      if (unfilled) begin
        next_waiter_q[last_waiter_q[entry]] <= lock.tag;
        last_waiter_q[entry]                <= lock.tag;
      end
    end else if (unlocking) begin
      locks_q[entry] <= locks - 1'b1;
      if (command_i.dirty) dirty_q[entry] <= 1'b1;
    end else if (filled_o) begin
      loading_q[entry] <= 1'b0;
    end else if (wake) begin
      first_waiter_q[entry] <= next_waiter_q[grant_o.tag];
    end
  end

  context_cache_fifo #(.Width($bits(lock_t))) u_queue (
    .clk_i,
    .rst_ni,
    .push_i (enqueue),
    .data_i (command_i.lock),
    .valid_o(congested_o),
    .pop_i  (searching && hit || load),
    .data_o (head)
  );

  context_cache_directory #(.Entries(Entries)) u_directory (
    .clk_i,
    .rst_ni,
    .clearing_o(clearing),
    .object_i  (lock.object),
    .search_i  (searching || locking && !short_o),
    .hit_o     (hit),
    .miss_o    (miss),
    .found_o   (found),
    .entry_i   (entry),
    .object_o  (resident),
    .insert_i  (load),
    .remove_i  (evict)
  );

  // For LRU it lists the unlocked entries, and otherwise all of them.
  context_cache_age_list #(.Entries(Entries)) u_age_list (
    .clk_i,
    .rst_ni,
    .entry_i (entry),
    .add_i   (policy_i == Lru ? last_unlock : load),
    .remove_i(evict || policy_i == Lru && first_lock),
    .skip_i  (evicting && pinned),
    .victim_o(oldest)
  );

  context_cache_candidates #(.Entries(Entries)) u_candidates (
    .clk_i,
    .rst_ni,
    .seed_valid_i,
    .seed_i,
    .entry_i (entry),
    .add_i   (last_unlock),
    .remove_i(evict || first_lock),
    .any_o   (any_unlocked),
    .draw_i  (evict),
    .victim_o(drawn)
  );

`ifndef SYNTHESIS
  // Immediate, because for a concurrent assertion a simulator may copy a whole memory in each cycle.
  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      if (unlocking || filling)
        CommandsNameALockedEntry : assert (32'(command_i.entry) < 32'(unused_q) && pinned);
      if (unlocking)
        NoUnlockBeforeTheFill : assert (!unfilled);
      if (hit)
        LockCountDoesNotWrap : assert (locks != '1);
      if (evicting && pinned)
        OnlyFifoMeetsLockedVictims : assert (policy_i == Fifo);
      NoMoreSlotsThanThePoolHas : assert (32'(free_slots_q) + 32'(unused_q) - 32'(spare_count_q) <= Entries);
      if (short_o)
        OnlyAMissIsShortOfSlots : assert (missed_q && congested_o);
    end
  end
`endif

endmodule
