// An in-order RV32IM_Zba_Zbb core of four stages: fetch (f), decode (id), execute (ex), write back (wb).
//
// Backward branches are predicted taken and forward ones not, so no history affects its timing. It has no
// trap handlers: the first fault halts it until reset.
module storm_core
  import storm_pkg::*;
  import storm_layout_pkg::*;
(
  input  logic       clk_i,
  input  logic       rst_ni,

  // The answer comes in the cycle after a request, and stays until the next request.
  output logic       instr_req_o,
  output word_t      instr_addr_o,
  input  word_t      instr_rdata_i,
  input  logic       instr_err_i,

  // A request stays until it is granted or refused. Read data comes in the cycle after the grant.
  output logic       data_req_o,
  output logic       data_we_o,
  output logic [3:0] data_be_o,
  output word_t      data_addr_o,
  output word_t      data_wdata_o,
  input  logic       data_gnt_i,
  input  logic       data_err_i,
  input  word_t      data_rdata_i,

  output fault_e     fault_o,
  output word_t      fault_pc_o,
  output word_t      fault_addr_o   // Of a load or store that faulted
);

  logic id_stall, id_redirect, ex_stall, ex_redirect;
  word_t id_target, ex_target, ex_result, wb_result;

  // Fetch

  word_t f_pc_q, id_pc_q;
  logic id_valid_q;

  assign instr_req_o  = !id_stall;
  assign instr_addr_o = f_pc_q;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      f_pc_q     <= ImageBase;
      id_valid_q <= 1'b0;
    end else if (ex_redirect) begin
      f_pc_q     <= ex_target;
      id_valid_q <= 1'b0;
    end else if (!id_stall) begin
      f_pc_q     <= id_redirect ? id_target : f_pc_q + 4;
      id_pc_q    <= f_pc_q;
      id_valid_q <= !id_redirect;
    end
  end

  // Decode

  decoded_t id;
  word_t id_imm, id_rs1_stored, id_rs2_stored;
  logic id_waits;

  // A bubble is an ALU operation whose destination is x0.
  unit_e ex_unit_q, wb_unit_q;
  reg_t ex_rd_q, wb_rd_q;
  alu_op_e ex_alu_op_q;
  logic [2:0] ex_funct3_q;
  word_t ex_pc_q, ex_a_q, ex_b_q, ex_imm_q;
  logic ex_fetch_err_q;

  storm_decoder u_decoder (
    .instr_i  (instr_rdata_i),
    .decoded_o(id),
    .imm_o    (id_imm)
  );

  storm_register_file u_register_file (
    .clk_i,
    .rs1_i      (id.rs1),
    .rs2_i      (id.rs2),
    .rs1_value_o(id_rs1_stored),
    .rs2_value_o(id_rs2_stored),
    .rd_i       (wb_rd_q),
    .rd_value_i (wb_result)
  );

  logic forward_rs1, forward_rs2;
  assign forward_rs1 = ex_rd_q != '0 && ex_rd_q == id.rs1;
  assign forward_rs2 = ex_rd_q != '0 && ex_rd_q == id.rs2;

  // Loads and products are not known until write-back.
  assign id_waits    = id_valid_q && (forward_rs1 || forward_rs2) && ex_unit_q inside {UnitLoad, UnitMultiply};
  assign id_stall    = id_waits || ex_stall;
  assign id_target   = id_pc_q + id_imm;
  assign id_redirect = id_valid_q && (id.unit == UnitJump || (id.unit == UnitBranch && id_imm[31]));

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (!ex_stall && (!id_valid_q || id_waits || ex_redirect))) begin
      ex_unit_q <= UnitAlu;
      ex_rd_q   <= '0;
    end else if (!ex_stall) begin
      ex_unit_q      <= instr_err_i ? UnitIllegal : id.unit;
      ex_rd_q        <= id.rd;
      ex_alu_op_q    <= id.alu_op;
      ex_funct3_q    <= id.funct3;
      ex_pc_q        <= id_pc_q;
      ex_imm_q       <= id_imm;
      ex_fetch_err_q <= instr_err_i;
      ex_a_q         <= forward_rs1 ? ex_result : id_rs1_stored;
      case (id.operand_b)
        OperandRs2:       ex_b_q <= forward_rs2 ? ex_result : id_rs2_stored;
        OperandImm:       ex_b_q <= id_imm;
        OperandPcPlusImm: ex_b_q <= id_target;
        default:          ex_b_q <= id_pc_q + 4;
      endcase
    end
  end

  // Execute

  word_t alu_result, product, quotient, loaded;
  logic ex_accesses, misaligned, divided;

  storm_alu u_alu (
    .op_i    (ex_alu_op_q),
    .a_i     (ex_a_q),
    .b_i     (ex_b_q),
    .result_o(alu_result)
  );

  storm_multiplier u_multiplier (
    .clk_i,
    .valid_i (ex_unit_q == UnitMultiply),
    .op_i    (ex_funct3_q[1:0]),
    .a_i     (ex_a_q),
    .b_i     (ex_b_q),
    .result_o(product)
  );

  storm_divider u_divider (
    .clk_i,
    .rst_ni,
    .valid_i (ex_unit_q == UnitDivide),
    .op_i    (ex_funct3_q[1:0]),
    .a_i     (ex_a_q),
    .b_i     (ex_b_q),
    .done_o  (divided),
    .result_o(quotient)
  );

  storm_load_store u_load_store (
    .clk_i,
    .funct3_i     (ex_funct3_q),
    .offset_i     (data_addr_o[1:0]),
    .store_value_i(ex_b_q),
    .misaligned_o (misaligned),
    .load_value_o (loaded),
    .bus_be_o     (data_be_o),
    .bus_wdata_o  (data_wdata_o),
    .bus_rdata_i  (data_rdata_i)
  );

  assign ex_accesses = ex_unit_q inside {UnitLoad, UnitStore};
  assign data_req_o  = ex_accesses && !misaligned;
  assign data_we_o   = ex_unit_q == UnitStore;
  assign data_addr_o = ex_a_q + ex_imm_q;
  assign ex_result   = ex_unit_q == UnitDivide ? quotient : alu_result;

  function automatic logic branch_taken(logic [2:0] funct3, word_t a, word_t b);
    return funct3[0] ^ (!funct3[2] ? a == b : funct3[1] ? a < b : $signed(a) < $signed(b));
  endfunction

  always_comb begin
    ex_redirect = ex_unit_q == UnitJumpRegister;
    ex_target   = {data_addr_o[31:1], 1'b0};
    if (ex_unit_q == UnitBranch) begin
      ex_redirect = branch_taken(ex_funct3_q, ex_a_q, ex_b_q) != ex_imm_q[31];
      ex_target   = ex_pc_q + (ex_imm_q[31] ? 4 : ex_imm_q);
    end
  end

  // An instruction that faults never leaves this stage, which is all that halting takes.
  assign ex_stall = (ex_accesses && !data_gnt_i) || (ex_unit_q == UnitDivide && !divided) ||
                    ex_unit_q == UnitIllegal;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) fault_o <= FaultNone;
    else if (ex_unit_q == UnitIllegal) fault_o <= ex_fetch_err_q ? FaultFetch : FaultIllegalInstruction;
    else if (ex_accesses && misaligned) fault_o <= FaultMisaligned;
    else if (data_err_i) fault_o <= FaultAccess;
  end

  assign fault_pc_o   = ex_pc_q;
  assign fault_addr_o = data_addr_o;

  // Write back

  word_t wb_result_q;

  always_ff @(posedge clk_i) begin
    wb_rd_q     <= rst_ni && !ex_stall ? ex_rd_q : '0;
    wb_unit_q   <= ex_unit_q;
    wb_result_q <= ex_result;
  end

  assign wb_result = wb_unit_q == UnitLoad ? loaded : wb_unit_q == UnitMultiply ? product : wb_result_q;

`ifndef SYNTHESIS
  always_ff @(posedge clk_i) begin
    if (rst_ni && !data_req_o) AnswerOnlyToRequest : assert (!data_gnt_i && !data_err_i);
    if (rst_ni && ex_redirect) NoRedirectWhileStalled : assert (!ex_stall);
  end
`endif

endmodule
