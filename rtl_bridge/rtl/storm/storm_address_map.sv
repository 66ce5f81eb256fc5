// Says what a data access reaches: TargetNone if it is out of range or not allowed.
module storm_address_map
  import storm_pkg::*;
  import storm_layout_pkg::*;
(
  input  logic        req_i,
  input  logic        we_i,
  input  logic [3:0]  be_i,
  input  word_t       addr_i,
  input  logic        running_i,  // Between Start and Finish; at other times the channels own the buffers
  input  word_t       image_bytes_i,
  input  logic [15:0] section_bytes_i,
  output target_e     target_o
);

  word_t offset;
  assign offset = addr_i % RegionBytes;

  always_comb begin
    target_o = TargetNone;
    if (req_i) begin
      case (addr_i - offset)
        SectionBase: if (running_i && offset < 32'(section_bytes_i)) target_o = TargetSection;
        OutboxBase:  if (running_i && offset < OutboxBytes) target_o = TargetOutbox;
        MessageBase: if (running_i && !we_i && offset < MessageBytes) target_o = TargetMessage;
        StackBase:   if (offset < StackBytes) target_o = TargetStack;
        ImageBase:   if (!we_i && offset < image_bytes_i) target_o = TargetImage;
        default: begin
          if (addr_i == StartRegister && be_i == '1 && !we_i && !running_i) target_o = TargetStart;
          if (addr_i == FinishRegister && be_i == '1 && we_i && running_i) target_o = TargetFinish;
        end
      endcase
    end
  end

endmodule
