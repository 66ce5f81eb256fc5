// The unlocked entries, packed into an array so that one can be drawn at random. The last takes the place
// of one that leaves.
module context_cache_candidates
  import context_cache_pkg::*;
#(
  parameter  int Entries = 1,
  localparam int Bits    = index_bits(Entries)
) (
  input  logic            clk_i,
  input  logic            rst_ni,

  input  logic            seed_valid_i,
  input  logic [31:0]     seed_i,

  input  logic [Bits-1:0] entry_i,
  input  logic            add_i,
  input  logic            remove_i,

  output logic            any_o,
  input  logic            draw_i,  // Moves on to the next random number
  output logic [Bits-1:0] victim_o
);

  typedef logic [Bits-1:0] index_t;

  function automatic logic [31:0] xorshift32(logic [31:0] state);
    xorshift32 = state ^ (state << 13);
    xorshift32 ^= xorshift32 >> 17;
    xorshift32 ^= xorshift32 << 5;
  endfunction

  index_t entries_q[Entries], places_q[Entries];
  index_t last, place;
  logic [Bits:0] count_q;
  logic [31:0] random_q;

  assign any_o    = count_q != 0;
  assign victim_o = entries_q[index_t'((64'(random_q) * 64'(count_q)) >> 32)];
  assign last     = entries_q[index_t'(count_q - 1'b1)];
  assign place    = places_q[entry_i];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      count_q <= '0;
    end else if (add_i) begin
      entries_q[index_t'(count_q)] <= entry_i;
      places_q[entry_i]            <= index_t'(count_q);
      count_q                      <= count_q + 1'b1;
    end else if (remove_i) begin
      entries_q[place] <= last;
      places_q[last]   <= place;
      count_q          <= count_q - 1'b1;
    end
    if (seed_valid_i) random_q <= seed_i;
    else if (draw_i) random_q <= xorshift32(random_q);
  end

`ifndef SYNTHESIS
  // Immediate, because for a concurrent assertion a simulator may copy a whole memory in each cycle.
  always_ff @(posedge clk_i) begin
    if (rst_ni) begin
      if (remove_i)
        OnlyCandidatesLeave : assert ({1'b0, place} < count_q && entries_q[place] == entry_i);
    end
  end
`endif

endmodule
