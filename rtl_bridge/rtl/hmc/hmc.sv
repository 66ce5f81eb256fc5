// The Host Memory Cache: it locates objects in a function's private memory, translates private addresses
// into the host's, and caches page descriptors and lines of data. Commands take effect in order.
module hmc
  import hmc_pkg::*;
  import hmc_layout_pkg::*;
#(
  parameter int CacheBytes        = 65536,
  parameter int DescriptorEntries = 256,
  parameter int Ways              = 8
) (
  input  logic          clk_i,
  input  logic          rst_ni,
  input  logic [15:0]   latency_i,  // From a Locate to the answer to the access that follows it
  input  logic [1:0]    policy_i,
  output logic          idle_o,

  input  logic          command_valid_i,
  output logic          command_ready_o,
  /* verilator lint_off UNUSEDSIGNAL */  // Fields are whole bytes wide
  input  hmc_command_t  command_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  data_t         command_data_i,

  output logic          location_valid_o,
  input  logic          location_ready_i,
  output hmc_location_t location_o,

  output logic          answer_valid_o,
  input  logic          answer_ready_i,
  output hmc_answer_t   answer_o,
  output data_t         answer_data_o,
  output keep_t         answer_keep_o,
  output logic          answer_last_o
);

  // What an access adds to its Locate: a cycle to come in, its step, and the answer's register.
  localparam logic [15:0] AccessCycles = 3;

  op_e op;
  job_t job;
  address_t first_object, last_object;
  hmc_location_t location;
  logic taken, found, is_job, engine_ready, engine_idle, queue_room, queue_idle;

  assign op              = op_e'(command_i.op);
  assign command_ready_o = engine_ready && queue_room;
  assign taken           = command_valid_i && command_ready_o;
  assign idle_o          = engine_idle && queue_idle;
  assign answer_last_o   = 1'b1;

  hmc_ranges u_ranges (
    .clk_i,
    .rst_ni,
    .function_i  (command_i.function_id),
    .type_i      (command_i.object_type),
    .count_i     (command_i.count),
    .set_i       (taken && op == SetRange),
    .first_page_i(command_i.first_page),
    .size_log2_i (command_i.size_log2[3:0]),
    .index_i     (command_i.index),
    .found_o     (found),
    .first_o     (first_object),
    .last_o      (last_object)
  );

  always_comb begin
    location = '{tag: command_i.tag, default: '0};
    if (found && command_i.bytes != 0 &&
        64'(first_object[PageBits-1:0]) + 64'(command_i.bytes) <= PageBytes) begin
      location.found   = 8'd1;
      location.address = 64'(first_object);
    end
  end

  hmc_delay_queue #(.Width($bits(location)), .Depth(64)) u_locations (
    .clk_i,
    .rst_ni,
    .delay_i(latency_i < AccessCycles ? '0 : latency_i - AccessCycles),
    .idle_o (queue_idle),
    .push_i (taken && op == Locate),
    .room_o (queue_room),
    .data_i (location),
    .valid_o(location_valid_o),
    .ready_i(location_ready_i),
    .data_o (location_o)
  );

  address_t segment_start;
  logic has_segment;

  assign has_segment   = 64'(command_i.function_id) < Functions && 64'(command_i.index) < Segments;
  assign segment_start = address_t'(command_i.function_id) << FunctionBits |
                         address_t'(command_i.index) << SegmentBits;

  always_comb begin
    job = '{
      op:         op,
      tag:        command_i.tag,
      first:      address_t'(command_i.address),
      last:       line_of(address_t'(command_i.address) + address_t'(command_i.bytes) - 1'b1),
      keep:       ~({DataBytes{1'b1}} << command_i.bytes),
      fetched:    command_i.fetched[0],
      descriptor: '{
        frame:  command_i.descriptor[63:PageBits],
        direct: command_i.descriptor[6'(DescriptorDirectBit)],
        valid:  command_i.descriptor[6'(DescriptorValidBit)]
      }
    };
    case (op)
      SetSegment: begin
        is_job    = has_segment;
        job.first = segment_start;
        job.last  = line_of(job.first | address_t'({SegmentBits{1'b1}}));
      end
      Forget: begin
        is_job    = found && command_i.count != 0;
        job.first = first_object;
        job.last  = line_of(last_object);
      end
      ForgetPage: begin
        is_job    = has_segment && 64'(command_i.first_page) < PagesPerSegment;
        job.first = segment_start | address_t'(command_i.first_page) << PageBits;
        job.last  = line_of(job.first | address_t'({PageBits{1'b1}}));
      end
      default: is_job = op inside {Read, Write, Translate, Fill};
    endcase
  end

  hmc_engine #(.Lines(CacheBytes / int'(LineBytes)), .Pages(DescriptorEntries), .Ways(Ways)) u_engine (
    .clk_i,
    .rst_ni,
    .policy_i(policy_e'(policy_i)),
    .idle_o  (engine_idle),
    .start_i (taken && is_job),
    .ready_o (engine_ready),
    .job_i   (job),
    .data_i  (command_data_i),
    .answer_valid_o,
    .answer_ready_i,
    .answer_o,
    .answer_data_o,
    .answer_keep_o
  );

`ifndef SYNTHESIS
  // For the oldest location, if it had none before it: the cycles since its Locate.
  int unsigned locations_q, waited_q;
  logic timed_q;

  always_ff @(posedge clk_i) begin
    automatic logic enters = taken && op == Locate;
    automatic logic leaves = location_valid_o && location_ready_i;
    locations_q <= rst_ni ? locations_q + 32'(enters) - 32'(leaves) : 0;
    timed_q     <= rst_ni && (locations_q == 0 ? enters : timed_q && !location_valid_o);
    waited_q    <= locations_q == 0 ? 1 : waited_q + 1;
  end

  LocationComesOnTime :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   timed_q |-> location_valid_o == (waited_q + 3 >= 32'(latency_i)));
  DataFitsOneBeat :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   taken && (op == Read || op == Write || op == Fill) |->
                   command_i.bytes != 0 && 64'(command_i.bytes) <= DataBytes);
  OnlyWalksTakeADescriptor :
  assert property (@(posedge clk_i) disable iff (!rst_ni)
                   taken && job.fetched |-> op == Write || op == Translate);
`endif

endmodule
