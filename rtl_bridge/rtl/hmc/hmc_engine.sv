// The segment table and both caches. A job takes one step a cycle: a line of an access, or a set of an
// invalidation. All three memories are read in that cycle, and the next job enters during the last step.
module hmc_engine
  import hmc_pkg::*;
  import hmc_layout_pkg::*;
#(
  parameter int Lines = 1,
  parameter int Pages = 1,
  parameter int Ways  = 1
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  policy_e     policy_i,
  output logic        idle_o,

  input  logic        start_i,
  output logic        ready_o,
  input  job_t        job_i,
  input  data_t       data_i,

  output logic        answer_valid_o,
  input  logic        answer_ready_i,
  output hmc_answer_t answer_o,
  output data_t       answer_data_o,
  output keep_t       answer_keep_o
);

  localparam int LineWays    = least(Ways, Lines);
  localparam int PageWays    = least(Ways, Pages);
  localparam int LineSets    = Lines / LineWays;
  localparam int PageSets    = Pages / PageWays;
  localparam int AllSegments = int'(Functions * Segments);
  localparam int ClearRows   = most(AllSegments, most(Lines, Pages)) / FlagsInRow;
  // After these, an invalidation has seen every set that can hold what it drops.
  localparam int SweepSteps  = most(LineSets, least(PageSets, int'(PagesPerSegment)));
  localparam int WindowLines = int'(DataBytes / LineBytes) + 1;  // That an access can touch

  typedef logic [LineBytes-1:0][7:0] line_data_t;
  typedef logic [LineBytes-1:0] line_mask_t;
  typedef struct packed {
    line_mask_t known;  // A write does not fetch the rest of its line
    line_data_t data;
  } line_t;

  // Clearing after reset

  logic [31:0] clear_row_q;
  logic clearing;

  assign clearing = clear_row_q != ClearRows;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) clear_row_q <= 0;
    else if (clearing) clear_row_q <= clear_row_q + 1;
  end

  // Steps

  job_t job_q;
  line_number_t line_q;
  page_number_t page_q;
  line_data_t [WindowLines-1:0] data_q;  // From the present line on
  line_mask_t [WindowLines-1:0] mask_q;
  int unsigned steps;
  logic busy_q, step, last_step, remaps, sweeps, walks, stores, reads;

  descriptor_t segment;
  line_t line, merged;
  frame_t frame;
  outcome_e outcome;
  logic [63:0] host_address;
  logic line_hit, page_hit;

  assign reads  = job_q.op == Read && line_hit && (mask_q[0] & ~line.known) == '0;
  assign walks  = job_q.op inside {Read, Write, Translate} && !reads;
  assign stores = job_q.op == Fill || (job_q.op == Write && outcome inside {Direct, Paged});
  assign remaps = job_q.op inside {SetSegment, ForgetPage};
  // Nothing is cached from a segment that was not valid.
  assign sweeps = job_q.op == Forget || (remaps && segment.valid);

  assign steps     = 32'(line_q) - 32'(line_of(job_q.first));
  assign step      = busy_q && (!answer_valid_o || answer_ready_i);
  assign last_step = line_q == job_q.last || !(reads || stores || (sweeps && steps != SweepSteps - 1));
  assign ready_o   = !clearing && (!busy_q || (step && last_step));
  assign idle_o    = !clearing && !busy_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) busy_q <= 1'b0;
    else if (ready_o) busy_q <= start_i;

    if (start_i) begin
      job_q  <= job_i;
      line_q <= line_of(job_i.first);
      page_q <= page_of(line_of(job_i.first));
      data_q <= $bits(data_q)'(data_i) << {job_i.first[LineBits-1:0], 3'b0};
      mask_q <= $bits(mask_q)'(job_i.keep) << job_i.first[LineBits-1:0];
    end else if (step) begin
      line_q <= line_q + 1'b1;
      if (sweeps) page_q <= page_q + 1'b1;
      data_q <= data_q >> $bits(line_data_t);
      mask_q <= mask_q >> $bits(line_mask_t);
    end
  end

  // Segments

  frame_t segment_frames_q[AllSegments];
  logic segment_direct_q[AllSegments];
  logic [AddressBits-SegmentBits-1:0] segment_number;
  logic segment_valid, set_segment;

  assign segment_number = job_q.first[AddressBits-1:SegmentBits];
  assign set_segment    = step && last_step && job_q.op == SetSegment;
  assign segment        = {segment_frames_q[segment_number], segment_direct_q[segment_number], segment_valid};

  always_ff @(posedge clk_i) begin
    if (set_segment) begin
      segment_frames_q[segment_number] <= job_q.descriptor.frame;
      segment_direct_q[segment_number] <= job_q.descriptor.direct;
    end
  end

  hmc_flags #(.Words(AllSegments), .Width(1)) u_segment_valid (
    .clk_i,
    .clear_i    (clearing),
    .clear_row_i(clear_row_q),
    .index_i    (32'(segment_number)),
    .flags_o    (segment_valid),
    .write_i    (set_segment),
    .flags_i    (job_q.descriptor.valid)
  );

  // Pages

  hmc_cache #(
    .Sets(PageSets), .Ways(PageWays), .KeyBits($bits(page_number_t)), .ValueBits($bits(frame_t))
  ) u_pages (
    .clk_i,
    .rst_ni,
    .policy_i,
    .clear_i    (clearing),
    .clear_row_i(clear_row_q),
    .key_i      (page_q),
    .hit_o      (page_hit),
    .value_o    (frame),
    .touch_i    (step && walks && !job_q.fetched),
    .write_i    (step && job_q.fetched && job_q.descriptor.valid),
    .value_i    (job_q.descriptor.frame),
    .erase_i    (step && remaps),
    .first_i    (page_of(line_of(job_q.first))),
    .last_i     (page_of(job_q.last))
  );

  hmc_walk u_walk (
    .offset_i       (job_q.first[SegmentBits-1:0]),
    .segment_i      (segment),
    .fetched_i      (job_q.fetched),
    .fetched_valid_i(job_q.descriptor.valid),
    .fetched_frame_i(job_q.descriptor.frame),
    .cached_i       (page_hit),
    .cached_frame_i (frame),
    .outcome_o      (outcome),
    .address_o      (host_address)
  );

  // Lines

  always_comb begin
    merged = '{known: mask_q[0] | (line_hit ? line.known : '0), data: line.data};
    if (stores) begin
      for (int b = 0; b < int'(LineBytes); b++) if (mask_q[0][b]) merged.data[b] = data_q[0][b];
    end
  end

  hmc_cache #(
    .Sets(LineSets), .Ways(LineWays), .KeyBits($bits(line_number_t)), .ValueBits($bits(line_t))
  ) u_lines (
    .clk_i,
    .rst_ni,
    .policy_i,
    .clear_i    (clearing),
    .clear_row_i(clear_row_q),
    .key_i      (line_q),
    .hit_o      (line_hit),
    .value_o    (line),
    .touch_i    (step && job_q.op == Read),
    .write_i    (step && stores),
    .value_i    (merged),
    .erase_i    (step && sweeps),
    .first_i    (line_of(job_q.first)),
    .last_i     (job_q.last)
  );

  // The answer

  logic [$bits(data_q)-1:0] gathered_q;
  logic [LineBits-1:0] gathered_offset_q;

  assign answer_data_o = gathered_q[8*gathered_offset_q+:DataBits];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) answer_valid_o <= 1'b0;
    else if (step) answer_valid_o <= last_step && (reads || walks);
    else if (answer_ready_i) answer_valid_o <= 1'b0;

    if (step && reads) begin
      answer_o          <= '{tag: job_q.tag, outcome: Hit, default: '0};
      answer_keep_o     <= job_q.keep;
      gathered_offset_q <= job_q.first[LineBits-1:0];
      gathered_q[steps*$bits(line.data)+:$bits(line.data)] <= line.data;
    end else if (step) begin
      answer_o      <= '{tag: job_q.tag, outcome: outcome, address: host_address, default: '0};
      answer_keep_o <= '0;
    end
  end

`ifndef SYNTHESIS
  StartsOnlyWhenReady :
  assert property (@(posedge clk_i) disable iff (!rst_ni) start_i |-> ready_o);
  WaitsOnlyForItsAnswer :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   busy_q && !step |-> answer_valid_o && !answer_ready_i);
  AccessStaysInItsPage :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   busy_q && (reads || stores) |-> page_of(line_q) == page_q);
  SweepSeesEachSetOnce :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   busy_q && sweeps |->
                   steps < LineSets || (steps < PageSets && 64'(steps) < PagesPerSegment));
  CachedLineHasASegment :
  assert property (@(posedge clk_i) disable iff (!rst_ni) busy_q && (reads || stores) |-> segment.valid);
  CachedPageHasAPagedSegment :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   busy_q && walks && (page_hit || job_q.fetched) |-> segment.valid && !segment.direct);
  AnswerStaysUntilTaken :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   answer_valid_o && !answer_ready_i |=> answer_valid_o && $stable(answer_o));
`endif

endmodule
