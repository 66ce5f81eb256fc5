// What the hard-wired handlers share: RoCE's opcodes and PSNs, and the making of messages.
package handler_pkg;
  import storm_layout_pkg::*;

  typedef logic [23:0] psn_t;

  // No message of these handlers is longer than two beats.
  typedef logic [8*(2*BeatBytes-HeaderBytes)-1:0] body_t;
  typedef struct packed {
    body_t   body;
    header_t header;  // A length of zero means that there is no message
  } message_t;

  typedef enum logic [7:0] {
    InOrder,
    Duplicate,
    Gap,
    Invalid
  } sequence_e;

  typedef enum logic [2:0] {
    Send,
    Write,
    Read,
    Response,
    Unsupported,  // Of the reliable connection, such as an atomic
    OtherTransport
  } operation_e;

  typedef struct packed {
    operation_e operation;
    logic       first;
    logic       last;
  } opcode_t;

  function automatic opcode_t decode(logic [7:0] opcode);
    case (opcode) inside
      8'h00:           return '{Send, 1'b1, 1'b0};
      8'h01:           return '{Send, 1'b0, 1'b0};
      8'h02:           return '{Send, 1'b0, 1'b1};
      8'h04:           return '{Send, 1'b1, 1'b1};
      8'h06:           return '{Write, 1'b1, 1'b0};
      8'h07:           return '{Write, 1'b0, 1'b0};
      8'h08:           return '{Write, 1'b0, 1'b1};
      8'h0a:           return '{Write, 1'b1, 1'b1};
      8'h0c:           return '{Read, 1'b1, 1'b1};
      [8'h0d : 8'h12]: return '{Response, 1'b0, 1'b0};
      default:         return '{opcode < 8'h20 ? Unsupported : OtherTransport, 1'b0, 1'b0};
    endcase
  endfunction

  // How many PSNs a Read takes beyond its first.
  function automatic logic [31:0] further_packets(logic [31:0] bytes, logic [7:0] mtu_log2);
    return bytes == '0 ? '0 : (bytes - 1) >> mtu_log2;
  endfunction

  // `sender` has the object, traffic class and key generation.
  function automatic message_t compose(header_t sender, message_kind_e kind, int body_bits, body_t body);
    message_t message = '{body: body, header: sender};
    message.header.kind  = kind;
    message.header.bytes = 16'(HeaderBytes + body_bits / 8);
    return message;
  endfunction

  // A packet without payload has no frame to free.
  function automatic message_t discard(header_t sender, discard_frame_body_t frame);
    return frame == '0 ? '0 : compose(sender, KindDiscardFrame, $bits(frame), body_t'(frame));
  endfunction

endpackage
