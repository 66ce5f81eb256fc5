// The microcode's code and constants. It is loaded in rising order, and ends at the last word loaded.
module storm_image
  import storm_pkg::*;
  import storm_layout_pkg::*;
#(
  localparam int IndexBits = $clog2(ImageBytes / 4)
) (
  input  logic                 clk_i,

  input  logic                 load_valid_i,
  input  logic [IndexBits-1:0] load_index_i,
  input  word_t                load_data_i,
  output word_t                bytes_o,

  input  logic                 instr_req_i,
  input  word_t                instr_addr_i,
  output word_t                instr_rdata_o,
  output logic                 instr_err_o,

  input  logic                 data_req_i,
  input  logic [IndexBits-1:0] data_index_i,
  output word_t                data_rdata_o
);

  word_t words_q[ImageBytes/4];

  always_ff @(posedge clk_i) begin
    if (load_valid_i) begin
      words_q[load_index_i] <= load_data_i;
      bytes_o               <= (32'(load_index_i) + 1) * 4;
    end
    if (instr_req_i) begin
      instr_rdata_o <= words_q[instr_addr_i[2+:IndexBits]];
      instr_err_o   <= instr_addr_i - ImageBase >= bytes_o || instr_addr_i[1:0] != '0;
    end
    if (data_req_i) data_rdata_o <= words_q[data_index_i];
  end

endmodule
