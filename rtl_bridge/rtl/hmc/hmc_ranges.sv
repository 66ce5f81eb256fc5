// Holds where each function keeps each type of object, and finds a run of objects there.
module hmc_ranges
  import hmc_pkg::*;
  import hmc_layout_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,
  input  logic [7:0]  function_i,
  input  logic [7:0]  type_i,
  input  logic [31:0] count_i,

  input  logic        set_i,
  input  logic [31:0] first_page_i,
  input  logic [3:0]  size_log2_i,

  input  logic [31:0] index_i,
  output logic        found_o,  // Object index_i exists
  output address_t    first_o,  // Its first byte
  output address_t    last_o    // The last byte of those among count_i objects from there on that exist
);

  localparam int TypeBits = $clog2(ObjectTypes);
  localparam int Slots    = int'(Functions) << TypeBits;

  typedef struct packed {
    logic [31:0] first_page;
    logic [31:0] count;
    logic [3:0]  size_log2;
  } range_t;

  range_t ranges_q[Slots], range;
  logic [Slots-1:0] known_q;
  logic [$clog2(Slots)-1:0] slot;
  logic has_slot;
  logic [63:0] base, first, asked_end, end_index, last;

  assign has_slot = 64'(function_i) < Functions && 64'(type_i) < ObjectTypes;
  assign slot     = $bits(slot)'({function_i, type_i[TypeBits-1:0]});
  assign range    = ranges_q[slot];

  assign base      = 64'(range.first_page) << PageBits;
  assign first     = base + (64'(index_i) << range.size_log2);
  assign asked_end = 64'(index_i) + 64'(count_i);
  assign end_index = asked_end < 64'(range.count) ? asked_end : 64'(range.count);
  assign last      = base + (end_index << range.size_log2) - 1;

  assign found_o = has_slot && known_q[slot] && index_i < range.count && first >> FunctionBits == 0;
  assign first_o = address_t'({function_i, first[FunctionBits-1:0]});
  assign last_o  = address_t'({function_i, last[FunctionBits-1:0] | {FunctionBits{last >> FunctionBits != 0}}});

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      known_q <= '0;
    end else if (set_i && has_slot) begin
      known_q[slot]  <= 1'b1;
      ranges_q[slot] <= '{first_page: first_page_i, count: count_i, size_log2: size_log2_i};
    end
  end

`ifndef SYNTHESIS
  ResetForgetsEveryRange :
  assert property (@(posedge clk_i) !rst_ni |=> known_q == '0);
  ObjectFitsInAPage :
  assert property (@(posedge clk_i) disable iff (!rst_ni) set_i |-> int'(size_log2_i) <= PageBits);
`endif

endmodule
