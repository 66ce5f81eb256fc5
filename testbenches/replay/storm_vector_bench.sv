// An example bench for the files of `stormsim trace export`; run it in their folder. It drives a module `storm`
// with the stimulus, counts the activations that differ from expected.hex, and writes what the storm did to
// observed.jsonl, in which `stormsim replay` names the first wrong field.
module storm_vector_bench;
  import storm_layout_pkg::*;
  import storm_vectors_pkg::*;

  localparam int unsigned WatchdogCycles = 100_000;

  beat_t stimulus[StimulusBeats];
  beat_t expected[ExpectedBeats];
  logic [31:0] image[ImageWords];
  beat_t section[SectionBytes/BeatBytes];

  logic clk_i = 0, rst_ni = 0, image_valid_i = 0, msg_in_valid_i = 0, ctx_in_valid_i = 0;
  logic msg_out_ready_i = 1, ctx_out_ready_i = 1;
  logic msg_in_ready_o, ctx_in_ready_o, msg_out_valid_o, msg_out_last_o, ctx_out_valid_o, done_o;
  image_index_t image_index_i;
  section_row_t ctx_out_row_o;
  beat_t msg_in_data_i, ctx_in_data_i, msg_out_data_o, ctx_out_data_o;
  logic [31:0] image_data_i, fault_pc_o, fault_addr_o;
  logic [15:0] section_bytes_i;
  storm_e storm_i = storm_e'(StormNumber);
  fault_e fault_o;

  storm dut (.*);

  int file, stimulus_at = 0, expected_at = 0, failures = 0;
  step_t given, wanted;

  task automatic tick();
    #1 clk_i = 1;
    #1 clk_i = 0;
  endtask

  function automatic logic differs(beat_t left, beat_t right, int bytes);
    return (left ^ right) << 8 * (bytes < BeatBytes ? BeatBytes - bytes : 0) !== '0;
  endfunction

  task automatic run_activation();
    int rows = (given.section_bytes + BeatBytes - 1) / BeatBytes;
    int sent = 0, loaded = 0, received = 0, outputs = 0, bytes_left = 0;
    logic wrong = 0, done = 0;
    header_t header;

    begin_record(file, given.node, given.time_ps);
    for (int i = 0; i < given.message_beats; i++) write_beat(file, stimulus[stimulus_at+i]);
    begin_context(file);
    for (int i = 0; i < rows; i++) begin
      section[i] = stimulus[stimulus_at+given.message_beats+i];
      write_beat(file, section[i]);
    end
    begin_outputs(file);

    section_bytes_i = 16'(given.section_bytes);
    for (int cycle = 0; !done; cycle++) begin
      if (cycle == WatchdogCycles) $fatal(1, "the storm hangs; its fault is %0d", fault_o);
      msg_in_valid_i = sent < given.message_beats;
      ctx_in_valid_i = loaded < rows;
      if (msg_in_valid_i) msg_in_data_i = stimulus[stimulus_at+sent];
      if (ctx_in_valid_i) ctx_in_data_i = section[loaded];
      if (msg_in_valid_i && msg_in_ready_o) sent++;
      if (ctx_in_valid_i && ctx_in_ready_o) loaded++;
      if (ctx_out_valid_o) section[ctx_out_row_o] = ctx_out_data_o;
      if (msg_out_valid_o) begin
        if (bytes_left <= 0) begin
          header = msg_out_data_o[$bits(header_t)-1:0];
          bytes_left = int'(header.bytes);
          begin_output(file, outputs);
          outputs++;
        end
        write_beat(file, msg_out_data_o);
        wrong |= differs(msg_out_data_o, expected[expected_at+received], bytes_left);
        received++;
        bytes_left -= BeatBytes;
      end
      done = done_o;
      tick();
    end

    begin_changes(file, outputs);
    for (int i = 0; i < rows; i++) begin
      write_beat(file, section[i]);
      wrong |= differs(section[i], expected[expected_at+wanted.message_beats+i], given.section_bytes - i * BeatBytes);
    end
    end_record(file);
    if (wrong || received != wanted.message_beats) failures++;
    stimulus_at += given.message_beats + rows;
    expected_at += wanted.message_beats + rows;
  endtask

  initial begin
    $readmemh("stimulus.hex", stimulus);
    $readmemh("expected.hex", expected);
    $readmemh("microcode.hex", image);
    file = $fopen("observed.jsonl", "w");
    write_header(file);

    tick();
    for (int i = 0; i < ImageWords; i++) begin
      image_valid_i = 1;
      image_index_i = image_index_t'(i);
      image_data_i  = image[i];
      tick();
    end
    image_valid_i = 0;
    tick();
    rst_ni = 1;

    repeat (Activations) begin
      given = stimulus[stimulus_at];
      wanted = expected[expected_at];
      stimulus_at++;
      expected_at++;
      run_activation();
    end
    write_end(file, given.time_ps);
    $fclose(file);
    if (failures != 0) $fatal(1, "%0d of %0d activations differ", failures, Activations);
    $display("%0d activations as expected", Activations);
    $finish;
  end

endmodule
