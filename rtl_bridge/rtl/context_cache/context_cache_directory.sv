// Which entry holds which object: a hash table whose chains run through the entries. A search looks at
// one entry a cycle, and there are at least four buckets for each entry, so most end in their first.
module context_cache_directory
  import context_cache_pkg::*;
#(
  parameter  int Entries = 1,
  localparam int Bits    = index_bits(Entries)
) (
  input  logic            clk_i,
  input  logic            rst_ni,
  output logic            clearing_o,

  input  object_t         object_i,  // To search for or to insert; it stands until the search ends
  input  logic            search_i,
  output logic            hit_o,
  output logic            miss_o,
  output logic [Bits-1:0] found_o,

  input  logic [Bits-1:0] entry_i,
  output object_t         object_o,  // What entry_i holds
  input  logic            insert_i,
  input  logic            remove_i
);

  localparam int BucketBits = Bits + 2;
  localparam int ColumnBits = Bits < 6 ? Bits : 6;
  localparam int RowBits    = BucketBits - ColumnBits;

  typedef logic [BucketBits-1:0] bucket_t;
  typedef struct packed {
    logic            valid;
    logic [Bits-1:0] entry;
  } link_t;

  function automatic bucket_t bucket_of(object_t object);
    bucket_of = '0;
    for (int low = 0; low < $bits(object); low += BucketBits) bucket_of ^= bucket_t'(object >> low);
  endfunction

  object_t objects_q[Entries];
  link_t next_q[Entries], previous_q[Entries];
  logic [Bits-1:0] heads_q[2**BucketBits];
  // The heads' valid bits lie many to a row, so that clearing them takes few cycles.
  logic [2**ColumnBits-1:0] occupied_q[2**RowBits];
  logic [RowBits:0] cleared_q;

  bucket_t bucket, home;
  object_t probed;
  link_t head, probe, onward, cursor_q, next, previous;

  assign clearing_o = !cleared_q[RowBits];

  assign bucket  = bucket_of(object_i);
  assign head    = '{occupied_q[bucket[ColumnBits+:RowBits]][bucket[ColumnBits-1:0]], heads_q[bucket]};
  assign probe   = cursor_q.valid ? cursor_q : head;
  assign probed  = objects_q[probe.entry];
  assign onward  = next_q[probe.entry];
  assign found_o = probe.entry;
  assign hit_o   = search_i && probe.valid && probed == object_i;
  assign miss_o  = search_i && !hit_o && !(probe.valid && onward.valid);

  assign object_o = objects_q[entry_i];
  assign home     = bucket_of(object_o);
  assign next     = next_q[entry_i];
  assign previous = previous_q[entry_i];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) cleared_q <= '0;
    else if (clearing_o) cleared_q <= cleared_q + 1'b1;
    cursor_q <= '{search_i && !hit_o && !miss_o, onward.entry};
  end

  always_ff @(posedge clk_i) begin
    if (clearing_o) begin
      occupied_q[cleared_q[RowBits-1:0]] <= '0;
    end else if (insert_i) begin
      objects_q[entry_i]  <= object_i;
      next_q[entry_i]     <= head;
      previous_q[entry_i] <= '0;
      if (head.valid) previous_q[head.entry] <= '{1'b1, entry_i};
      heads_q[bucket] <= entry_i;
      occupied_q[bucket[ColumnBits+:RowBits]][bucket[ColumnBits-1:0]] <= 1'b1;
    end else if (remove_i) begin
      if (next.valid) previous_q[next.entry] <= previous;
      if (previous.valid) begin
        next_q[previous.entry] <= next;
      end else begin
        heads_q[home] <= next.entry;
        occupied_q[home[ColumnBits+:RowBits]][home[ColumnBits-1:0]] <= next.valid;
      end
    end
  end

`ifndef SYNTHESIS
  // Immediate, because for a concurrent assertion a simulator may copy a whole memory in each cycle.
  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      OneDirectoryOperationAtATime : assert ($onehot0({clearing_o, search_i, insert_i, remove_i}));
      if (search_i && probe.valid)
        ChainsStayInTheirBucket : assert (bucket_of(probed) == bucket);
    end
  end
`endif

endmodule
