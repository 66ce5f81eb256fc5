// The controller of the context cache: a pool for QPs and CQs and one for keys, which share the loads that
// may be outstanding. It takes an input a cycle, and each has its whole effect before the next has any.
module context_cache
  import context_cache_pkg::*;
  import context_cache_layout_pkg::*;
#(
  parameter int Entries    = 320,
  parameter int KeyEntries = 320
) (
  input  logic              clk_i,
  input  logic              rst_ni,
  input  logic [8:0]        most_loads_i,
  input  logic [15:0]       latency_i,
  input  logic [1:0]        policy_i,
  output logic              idle_o,

  input  logic              seed_valid_i,
  output logic              seed_ready_o,
  input  context_seed_t     seed_i,

  /* verilator lint_off UNUSEDSIGNAL */  // Fields are whole bytes wide
  input  logic              lock_valid_i,
  output logic              lock_ready_o,
  input  context_lock_t     lock_i,

  input  logic              unlock_valid_i,
  output logic              unlock_ready_o,
  input  context_unlock_t   unlock_i,

  input  logic              fill_valid_i,
  output logic              fill_ready_o,
  input  context_fill_t     fill_i,
  /* verilator lint_on UNUSEDSIGNAL */

  output logic              grant_valid_o,
  input  logic              grant_ready_i,
  output context_grant_t    grant_o,

  output logic              transfer_valid_o,
  input  logic              transfer_ready_i,
  output context_transfer_t transfer_o,

  output logic              status_valid_o,
  input  logic              status_ready_i,
  output context_status_t   status_o
);

  localparam logic Keys = 1'(PoolKeys);

  command_t command_q;
  logic command_valid_q, command_pool_q, unlock_waited_q, accept, unlock_first;
  logic [8:0] loads_q;
  context_status_t reported_q;

  // A bit, or a word, for each pool.
  logic [1:0] busy, congested, short, done, filled, grant_valid, transfer_valid;
  grant_t grants[2], grant;
  transfer_t transfers[2], transfer;
  logic serving, grants_pending;

  // Fills go first. A storm waits for a lock and not for an unlock, so an unlock gives way, but only once.
  assign accept         = !command_valid_q || done != 0;
  assign unlock_first   = unlock_valid_i && (unlock_waited_q || !lock_valid_i);
  assign fill_ready_o   = accept;
  assign unlock_ready_o = accept && !fill_valid_i && unlock_first;
  assign lock_ready_o   = accept && !fill_valid_i && !unlock_first;
  assign seed_ready_o   = 1'b1;
  assign idle_o         = !command_valid_q && busy == 0 && !grants_pending;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) command_valid_q <= 1'b0;
    else if (accept) command_valid_q <= fill_valid_i || unlock_valid_i || lock_valid_i;
    unlock_waited_q <= unlock_valid_i && !unlock_ready_o;

    if (accept) begin
      command_q.lock  <= '{'{lock_i.function_id, lock_i.index, kind_e'(lock_i.object_type)}, tag_t'(lock_i.tag)};
      command_q.entry <= number_t'(fill_valid_i ? fill_i.entry : unlock_i.entry);
      command_q.dirty <= unlock_i.dirty[0];
      if (fill_valid_i) begin
        command_q.op   <= Fill;
        command_pool_q <= fill_i.pool[0];
      end else if (unlock_first) begin
        command_q.op   <= Unlock;
        command_pool_q <= unlock_i.pool[0];
      end else begin
        command_q.op   <= Lock;
        command_pool_q <= kind_e'(lock_i.object_type) inside {Key, Srq} ? Keys : !Keys;
      end
    end
  end

  // The queues go before the command, and that of the keys first, since threads that hold a QP wait there.
  assign serving = busy[Keys] ? Keys : !Keys;

  for (genvar pool = 0; pool < 2; pool++) begin : gen_pools
    context_cache_pool #(.Entries(1'(pool) == Keys ? KeyEntries : Entries)) u_pool (
      .clk_i,
      .rst_ni,
      .policy_i        (policy_e'(policy_i)),
      .seed_valid_i,
      .seed_i          (seed_i.state),
      .may_load_i      (loads_q != most_loads_i),
      .busy_o          (busy[pool]),
      .serve_i         (serving == 1'(pool)),
      .congested_o     (congested[pool]),
      .short_o         (short[pool]),
      .execute_i       (command_valid_q && command_pool_q == 1'(pool) && busy == 0 && !status_valid_o),
      .command_i       (command_q),
      .done_o          (done[pool]),
      .filled_o        (filled[pool]),
      .grant_valid_o   (grant_valid[pool]),
      .grant_o         (grants[pool]),
      .transfer_valid_o(transfer_valid[pool]),
      .transfer_ready_i,
      .transfer_o      (transfers[pool])
    );
  end

  context_cache_grants u_grants (
    .clk_i,
    .rst_ni,
    .latency_i,
    .pending_o(grants_pending),
    .push_i   (grant_valid != 0),
    .grant_i  (grants[grant_valid[1]]),
    .valid_o  (grant_valid_o),
    .ready_i  (grant_ready_i),
    .grant_o  (grant)
  );

  assign grant_o = '{entry: 32'(grant.entry), tag: 16'(grant.tag), default: '0};

  assign transfer         = transfers[serving];
  assign transfer_valid_o = transfer_valid != 0;
  assign transfer_o = '{
    entry:       32'(transfer.entry),
    index:       transfer.object.index,
    object_type: 8'(transfer.object.kind),
    function_id: transfer.object.function_id,
    write_back:  8'(transfer.write_back),
    default:     '0
  };

  assign status_o       = '{congested: 8'(congested != 0), short_of_slots: 8'(short != 0)};
  assign status_valid_o = busy == 0 && status_o != reported_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      loads_q    <= '0;
      reported_q <= '0;
    end else begin
      if (filled != 0) loads_q <= loads_q - 1'b1;
      else if (transfer_valid_o && transfer_ready_i && !transfer.write_back) loads_q <= loads_q + 1'b1;
      if (status_valid_o && status_ready_i) reported_q <= status_o;
    end
  end

`ifndef SYNTHESIS
  OnePoolActsAtATime :
  assert property (@(posedge clk_i) disable iff (!rst_ni) $onehot0({grant_valid, transfer_valid, filled}));
  LoadsStayWithinTheirLimit :
  assert property (@(posedge clk_i) disable iff (!rst_ni) loads_q <= most_loads_i);
  OneInputAtATime :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   $onehot0({lock_valid_i && lock_ready_o, unlock_valid_i && unlock_ready_o,
                             fill_valid_i && fill_ready_o}));
  UnlockGivesWayToOneLock :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   accept && lock_valid_i && unlock_valid_i && !fill_valid_i |->
                   unlock_ready_o == $past(unlock_valid_i && !unlock_ready_o));
  LocksAreWellFormed :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   lock_valid_i |-> lock_i.object_type < 8 && 64'(lock_i.tag) < Tags &&
                   kind_e'(lock_i.object_type) inside {Qp, Cq, Key, IwarpQp, Srq});
  SeedIsNotZero :
  assert property (@(posedge clk_i) disable iff (!rst_ni) seed_valid_i |-> seed_i.state != 0);
`endif

endmodule
