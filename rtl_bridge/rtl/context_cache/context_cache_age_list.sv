// Entries in the order in which they were added, as a doubly linked list. It offers the oldest as a
// victim, and after each skip_i the next, until one is removed.
module context_cache_age_list
  import context_cache_pkg::*;
#(
  parameter  int Entries = 1,
  localparam int Bits    = index_bits(Entries)
) (
  input  logic            clk_i,
  input  logic            rst_ni,

  input  logic [Bits-1:0] entry_i,
  input  logic            add_i,
  input  logic            remove_i,

  input  logic            skip_i,
  output logic [Bits-1:0] victim_o
);

  logic [Bits-1:0] older_q[Entries], newer_q[Entries];
  logic [Bits-1:0] oldest_q, newest_q, cursor_q, older, newer;
  logic empty_q, skipped_q, is_oldest, is_newest;

  assign older     = older_q[entry_i];
  assign newer     = newer_q[entry_i];
  assign is_oldest = entry_i == oldest_q;
  assign is_newest = entry_i == newest_q;
  assign victim_o  = skipped_q ? cursor_q : oldest_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      empty_q   <= 1'b1;
      skipped_q <= 1'b0;
    end else if (add_i) begin
      if (empty_q) oldest_q <= entry_i;
      else newer_q[newest_q] <= entry_i;
      older_q[entry_i] <= newest_q;
      newest_q         <= entry_i;
      empty_q          <= 1'b0;
    end else if (remove_i) begin
      if (is_oldest) oldest_q <= newer;
      else newer_q[older] <= newer;
      if (is_newest) newest_q <= older;
      else older_q[newer] <= older;
      empty_q   <= is_oldest && is_newest;
      skipped_q <= 1'b0;
    end else if (skip_i) begin
      cursor_q  <= newer_q[victim_o];
      skipped_q <= 1'b1;
    end
  end

`ifndef SYNTHESIS
  // Immediate, because for a concurrent assertion a simulator may copy a whole memory in each cycle.
  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      if (remove_i)
        OnlyListedEntriesLeave : assert (!empty_q);
      if (skip_i)
        SkipsEndWithinTheList : assert (victim_o != newest_q);
    end
  end
`endif

endmodule
