// Decodes RV32IM, Zba and Zbb. There are no CSRs, and ECALL and EBREAK are illegal.
module storm_decoder
  import storm_pkg::*;
(
  input  word_t    instr_i,
  output decoded_t decoded_o,
  output word_t    imm_o
);

  typedef enum logic [6:0] {
    OpLoad   = 7'h03,
    OpFence  = 7'h0f,
    OpImm    = 7'h13,
    OpAuipc  = 7'h17,
    OpStore  = 7'h23,
    OpReg    = 7'h33,
    OpLui    = 7'h37,
    OpBranch = 7'h63,
    OpJalr   = 7'h67,
    OpJal    = 7'h6f
  } opcode_e;

  // These assign their result, since Verilator 5.006 counts no arm of a case that ends in a return.
  function automatic alu_op_e register_op(logic [6:0] f7, logic [2:0] f3, reg_t rs2_field);
    case ({f7, f3})
      {7'h00, 3'd0}: register_op = AluAdd;
      {7'h00, 3'd1}: register_op = AluSll;
      {7'h00, 3'd2}: register_op = AluSlt;
      {7'h00, 3'd3}: register_op = AluSltu;
      {7'h00, 3'd4}: register_op = AluXor;
      {7'h00, 3'd5}: register_op = AluSrl;
      {7'h00, 3'd6}: register_op = AluOr;
      {7'h00, 3'd7}: register_op = AluAnd;
      {7'h04, 3'd4}: register_op = rs2_field == '0 ? AluZextH : AluInvalid;
      {7'h05, 3'd4}: register_op = AluMin;
      {7'h05, 3'd5}: register_op = AluMinu;
      {7'h05, 3'd6}: register_op = AluMax;
      {7'h05, 3'd7}: register_op = AluMaxu;
      {7'h10, 3'd2}: register_op = AluSh1add;
      {7'h10, 3'd4}: register_op = AluSh2add;
      {7'h10, 3'd6}: register_op = AluSh3add;
      {7'h20, 3'd0}: register_op = AluSub;
      {7'h20, 3'd4}: register_op = AluXnor;
      {7'h20, 3'd5}: register_op = AluSra;
      {7'h20, 3'd6}: register_op = AluOrn;
      {7'h20, 3'd7}: register_op = AluAndn;
      {7'h30, 3'd1}: register_op = AluRol;
      {7'h30, 3'd5}: register_op = AluRor;
      default:       register_op = AluInvalid;
    endcase
  endfunction

  function automatic alu_op_e immediate_op(logic [11:0] f12, logic [2:0] f3);
    casez ({f3, f12})
      {3'd0, 12'h???}:         immediate_op = AluAdd;
      {3'd2, 12'h???}:         immediate_op = AluSlt;
      {3'd3, 12'h???}:         immediate_op = AluSltu;
      {3'd4, 12'h???}:         immediate_op = AluXor;
      {3'd6, 12'h???}:         immediate_op = AluOr;
      {3'd7, 12'h???}:         immediate_op = AluAnd;
      {3'd1, 7'h00, 5'b?????}: immediate_op = AluSll;
      {3'd1, 12'h600}:         immediate_op = AluClz;
      {3'd1, 12'h601}:         immediate_op = AluCtz;
      {3'd1, 12'h602}:         immediate_op = AluCpop;
      {3'd1, 12'h604}:         immediate_op = AluSextB;
      {3'd1, 12'h605}:         immediate_op = AluSextH;
      {3'd5, 7'h00, 5'b?????}: immediate_op = AluSrl;
      {3'd5, 7'h20, 5'b?????}: immediate_op = AluSra;
      {3'd5, 7'h30, 5'b?????}: immediate_op = AluRor;
      {3'd5, 12'h287}:         immediate_op = AluOrcB;
      {3'd5, 12'h698}:         immediate_op = AluRev8;
      default:                 immediate_op = AluInvalid;
    endcase
  endfunction

  logic [6:0] funct7;
  logic [2:0] funct3;
  assign funct7 = instr_i[31:25];
  assign funct3 = instr_i[14:12];

  unit_e    unit;
  alu_op_e  alu_op;
  operand_e operand_b;
  reg_t rd, rs1, rs2;

  always_comb begin
    unit      = UnitAlu;
    alu_op    = AluPassB;
    operand_b = OperandImm;
    rd        = instr_i[11:7];
    rs1       = instr_i[19:15];
    rs2       = '0;
    imm_o     = {{20{instr_i[31]}}, instr_i[31:20]};

    case (instr_i[6:0])
      OpImm: alu_op = immediate_op(instr_i[31:20], funct3);
      OpLoad: unit = funct3 inside {3'd0, 3'd1, 3'd2, 3'd4, 3'd5} ? UnitLoad : UnitIllegal;
      OpStore: begin
        unit      = funct3 <= 3'd2 ? UnitStore : UnitIllegal;
        operand_b = OperandRs2;
        rd        = '0;
        rs2       = instr_i[24:20];
        imm_o     = {{20{instr_i[31]}}, instr_i[31:25], instr_i[11:7]};
      end
      OpReg: begin
        operand_b = OperandRs2;
        rs2       = instr_i[24:20];
        if (funct7 == 7'h01) unit = funct3[2] ? UnitDivide : UnitMultiply;
        else alu_op = register_op(funct7, funct3, rs2);
      end
      OpBranch: begin
        unit      = funct3[2:1] == 2'b01 ? UnitIllegal : UnitBranch;
        operand_b = OperandRs2;
        rd        = '0;
        rs2       = instr_i[24:20];
        imm_o     = {{20{instr_i[31]}}, instr_i[7], instr_i[30:25], instr_i[11:8], 1'b0};
      end
      OpLui, OpAuipc: begin
        operand_b = instr_i[6:0] == OpLui ? OperandImm : OperandPcPlusImm;
        rs1       = '0;
        imm_o     = {instr_i[31:12], 12'b0};
      end
      OpJal: begin
        unit      = UnitJump;
        operand_b = OperandNextPc;
        rs1       = '0;
        imm_o     = {{12{instr_i[31]}}, instr_i[19:12], instr_i[20], instr_i[30:21], 1'b0};
      end
      OpJalr: begin
        unit      = funct3 == '0 ? UnitJumpRegister : UnitIllegal;
        operand_b = OperandNextPc;
      end
      OpFence: begin  // Accesses are in order already
        unit = funct3 == '0 ? UnitAlu : UnitIllegal;
        rd   = '0;
        rs1  = '0;
      end
      default: unit = UnitIllegal;
    endcase

    if (alu_op == AluInvalid) unit = UnitIllegal;
  end

  assign decoded_o = '{
          unit: unit, alu_op: alu_op, operand_b: operand_b, funct3: funct3, rd: rd, rs1: rs1, rs2: rs2
      };

endmodule
