// Turns an address within a segment into the host's, as far as the descriptors at hand allow.
module hmc_walk
  import hmc_pkg::*;
  import hmc_layout_pkg::*;
(
  input  logic [SegmentBits-1:0] offset_i,
  input  descriptor_t            segment_i,

  input  logic                   fetched_i,  // The page's descriptor has come from the host
  input  logic                   fetched_valid_i,
  input  frame_t                 fetched_frame_i,
  input  logic                   cached_i,
  input  frame_t                 cached_frame_i,

  output outcome_e               outcome_o,
  output logic [63:0]            address_o
);

  logic [63:0] base;

  assign base = 64'(segment_i.frame) << PageBits;

  always_comb begin
    outcome_o = Fault;
    address_o = '0;
    if (fetched_i) begin
      if (fetched_valid_i) begin
        outcome_o = Paged;
        address_o = {fetched_frame_i, offset_i[PageBits-1:0]};
      end
    end else if (segment_i.valid) begin
      if (segment_i.direct) begin
        outcome_o = Direct;
        address_o = base + 64'(offset_i);
      end else if (cached_i) begin
        outcome_o = Paged;
        address_o = {cached_frame_i, offset_i[PageBits-1:0]};
      end else begin
        outcome_o = MissingDescriptor;
        address_o = base + 64'(offset_i[SegmentBits-1:PageBits]) * DescriptorBytes;
      end
    end
  end

endmodule
