// A memory that the core sees as words and the channels as rows of one beat. Reads take a cycle, and their
// data stays until the next read. The two sides never write in the same cycle.
module storm_buffer
  import storm_pkg::*;
  import storm_layout_pkg::*;
#(
  parameter  int Bytes    = BeatBytes,
  localparam int RowBits  = $clog2(Bytes / BeatBytes),
  localparam int WordBits = $clog2(BeatBytes / 4)
) (
  input  logic                        clk_i,

  input  logic                        word_req_i,
  input  logic                        word_we_i,
  input  logic [3:0]                  word_be_i,
  input  logic [RowBits+WordBits-1:0] word_index_i,
  input  word_t                       word_wdata_i,
  output word_t                       word_rdata_o,

  input  logic                        row_write_i,
  input  logic                        row_read_i,
  input  logic [RowBits-1:0]          row_index_i,
  input  beat_t                       row_wdata_i,
  output beat_t                       row_rdata_o
);

  beat_t rows_q[2**RowBits];

  logic [RowBits-1:0] row;
  logic [WordBits-1:0] word;
  assign {row, word} = word_index_i;

  always_ff @(posedge clk_i) begin
    if (word_req_i && !word_we_i) word_rdata_o <= rows_q[row][32*word+:32];
    if (row_read_i) row_rdata_o <= rows_q[row_index_i];

    if (row_write_i) begin
      rows_q[row_index_i] <= row_wdata_i;
    end else if (word_req_i && word_we_i) begin
      rows_q[row][32*word+:32] <= merge_bytes(rows_q[row][32*word+:32], word_wdata_i, word_be_i);
    end
  end

endmodule
