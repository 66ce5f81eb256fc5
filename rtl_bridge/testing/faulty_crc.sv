// A CRC engine as another team might wrap it: other names, an active-high reset, a header, a lint warning.
// The input `fault` gives it one of the bugs that the bridge must report.
module faulty_crc (
  input  logic        clk, rst,
  input  logic [3:0]  fault,
  output logic        quiet,
  input  logic        s_tvalid, s_tlast, s_kind,
  output logic        s_tready,
  input  logic [63:0] s_tdata,
  input  logic [7:0]  s_tkeep,
  input  logic [15:0] s_start,
  input  logic [31:0] s_stop,
  output logic        m_valid, m_good,
  input  logic        m_ready,
  output logic [31:0] m_crc
);
  `include "faulty_crc.svh"

  int frames;
  int unreset_cycles = 0;
  logic [31:0] never_written, crc;
  logic ready, valid, late, stuck, pause;

  assign late     = frames >= 100;
  assign stuck    = fault == 4 && late;
  assign pause    = stuck || (fault == 6 && unreset_cycles == 2);
  assign s_tready = ready && !pause;
  assign quiet    = !pause;
  assign m_valid  = valid;
  assign m_crc    = crc ^ `CRC_MASK ^ (fault == 1 && late) ^ (fault == 7 ? never_written : 0) ^ gated ^ rom[0];

  // No clock edge reaches this register during reset.
  logic [31:0] gated;
  wire gated_clk = clk && fault == 15;
  always @(posedge gated_clk or posedge rst) gated <= rst ? 0 : crc;

  logic [31:0] rom[1];
  initial $readmemh("rom.hex", rom);

  crc #(.Width(8)) u_crc (
    .clk_i(clk), .rst_ni(!rst), .idle_o(),
    .frame_valid_i(s_tvalid && !pause), .frame_ready_o(ready), .frame_start_i(s_start), .frame_stop_i(s_stop),
    .frame_kind_i(s_kind), .frame_data_i(s_tdata), .frame_keep_i(s_tkeep), .frame_last_i(s_tlast),
    .result_valid_o(valid), .result_ready_i(m_ready || fault == 5), .result_crc_o(crc), .result_good_o(m_good)
  );

  always @(posedge clk) begin
    frames <= #1 rst ? 0 : frames + (m_valid && m_ready);
    if (!rst) unreset_cycles <= unreset_cycles + 1;
    if (fault == 15) never_written <= 0;
    if (!rst && late && fault == 3) $fatal(1, "too many frames: %0d", frames);
    if (!rst && late && fault == 8) $finish;
    if (!rst && m_valid && frames == 0) $display("first result");
  end

  initial if (fault == 9) OneBytePerCycle : assert ($bits(s_tkeep) == 1);
  final if (fault == 10) $fatal(1, "%0d frames at the end", frames);

  FewFrames : assert property (@(posedge clk) disable iff (rst) !(late && fault == 2));
endmodule
