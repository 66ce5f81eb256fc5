// Fits bytes and halfwords to the 32-bit data bus. A load's result comes a cycle after its address.
module storm_load_store
  import storm_pkg::*;
(
  input  logic       clk_i,
  input  logic [2:0] funct3_i,
  input  logic [1:0] offset_i,
  input  word_t      store_value_i,
  output logic       misaligned_o,
  output word_t      load_value_o,

  output logic [3:0] bus_be_o,
  output word_t      bus_wdata_o,
  input  word_t      bus_rdata_i
);

  localparam logic [1:0] Byte = 2'd0, Half = 2'd1;

  always_comb begin
    case (funct3_i[1:0])
      Byte: begin
        bus_be_o     = 4'b0001 << offset_i;
        misaligned_o = 1'b0;
      end
      Half: begin
        bus_be_o     = 4'b0011 << offset_i;
        misaligned_o = offset_i[0];
      end
      default: begin
        bus_be_o     = 4'b1111;
        misaligned_o = offset_i != '0;
      end
    endcase
  end

  assign bus_wdata_o = store_value_i << {offset_i, 3'b0};

  logic [2:0] funct3_q;
  logic [1:0] offset_q;

  always_ff @(posedge clk_i) begin
    funct3_q <= funct3_i;
    offset_q <= offset_i;
  end

  word_t shifted;
  assign shifted = bus_rdata_i >> {offset_q, 3'b0};

  always_comb begin
    case (funct3_q[1:0])
      Byte:    load_value_o = {{24{shifted[7] && !funct3_q[2]}}, shifted[7:0]};
      Half:    load_value_o = {{16{shifted[15] && !funct3_q[2]}}, shifted[15:0]};
      default: load_value_o = shifted;
    endcase
  end

endmodule
