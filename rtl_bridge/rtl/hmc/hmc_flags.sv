// A memory of valid bits. It has many words in a row, so that clearing it takes few cycles.
module hmc_flags
  import hmc_pkg::*;
#(
  parameter int Words = 1,
  parameter int Width = 1
) (
  input  logic             clk_i,
  input  logic             clear_i,
  input  int unsigned      clear_row_i,

  input  int unsigned      index_i,
  output logic [Width-1:0] flags_o,
  input  logic             write_i,
  input  logic [Width-1:0] flags_i
);

  localparam int WordsInRow = least(Words, FlagsInRow / Width);
  localparam int Rows       = Words / WordsInRow;

  logic [WordsInRow-1:0][Width-1:0] rows_q[Rows];

  assign flags_o = rows_q[index_i/WordsInRow][index_i%WordsInRow];

  always_ff @(posedge clk_i) begin
    if (clear_i) rows_q[clear_row_i%Rows] <= '0;
    else if (write_i) rows_q[index_i/WordsInRow][index_i%WordsInRow] <= flags_i;
  end

`ifndef SYNTHESIS
  // Clocked, because assertions are off until reset ends.
  always_ff @(posedge clk_i) begin
    RowsHoldTheWordsExactly : assert (WordsInRow * Width <= FlagsInRow && Rows * WordsInRow == Words);
  end
`endif

endmodule
