// Checks an access against the key that the section holds, and cuts a payload at a page's end. The results
// follow the inputs by three cycles.
module protection_walk
  import storm_layout_pkg::*;
(
  input  logic               clk_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input  ustorm_qp_section_t qp_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input  logic [31:0]        generation_i,
  input  logic [63:0]        address_i,  // These four describe the whole message
  input  logic [31:0]        bytes_i,
  input  logic [31:0]        key_i,
  input  logic [7:0]         right_i,
  input  logic [31:0]        offset_i,   // And these two the packet within it
  input  logic [31:0]        payload_i,

  output logic               has_key_o,    // Of a region. Windows and lists of 0 or 2 levels are left to the microcode
  output logic               permitted_o,
  output logic               continues_o,  // Where the last packet ended, so the check has been made
  output logic               has_pages_o,
  output logic [1:0][63:0]   addresses_o,
  output logic [1:0][31:0]   lengths_o,    // The second is zero if one page holds all
  output logic [31:0]        next_page_o,
  output logic [31:0]        next_in_page_o
);

  logic [63:0] base, size;
  logic [7:0] page_log2;
  logic [31:0] page_mask, first_offset;
  logic [7:0][63:0] window;
  logic current, one_level;

  assign base      = qp_i.scratch__responder_pages__region__address;
  assign size      = qp_i.scratch__responder_pages__region__bytes;
  assign page_log2 = qp_i.scratch__responder_pages__region__page_log2;
  assign page_mask = (32'd1 << page_log2) - 1;
  assign current   = qp_i.scratch__responder_pages__generation == generation_i;
  assign first_offset = (32'(base) + qp_i.scratch__responder_pages__region__skew) & page_mask;
  assign one_level    = qp_i.scratch__responder_pages__region__skew[31:30] == 2'd0;
  assign window = {
    qp_i.scratch__responder_pages__pages__7, qp_i.scratch__responder_pages__pages__6,
    qp_i.scratch__responder_pages__pages__5, qp_i.scratch__responder_pages__pages__4,
    qp_i.scratch__responder_pages__pages__3, qp_i.scratch__responder_pages__pages__2,
    qp_i.scratch__responder_pages__pages__1, qp_i.scratch__responder_pages__pages__0
  };

  logic [64:0] in_region_q;  // The top bit is the borrow
  logic [63:0] in_pages_q;
  logic [31:0] page_q, in_page_q, room, second_page, end_in_page;
  logic owned_q, splits;

  assign room        = page_mask - in_page_q + 1;
  assign splits      = payload_i > room;
  assign second_page = page_q + 32'(splits);
  assign end_in_page = in_page_q + payload_i;

  always_ff @(posedge clk_i) begin
    has_key_o <= current && qp_i.scratch__responder_pages__has_region[0] && qp_i.scratch__responder_pages__key == key_i &&
                 !qp_i.scratch__responder_pages__region__bound[0] && one_level;
    continues_o <= current && one_level && offset_i != '0 && qp_i.scratch__responder_pages__cursor__offset == offset_i &&
                   qp_i.scratch__responder_pages__cursor__left != '0;
    owned_q <= qp_i.scratch__responder_pages__region__valid[0] && qp_i.scratch__responder_pages__region__key == key_i &&
               qp_i.scratch__responder_pages__region__pd == qp_i.common__pd &&
               (qp_i.scratch__responder_pages__region__access & right_i) != '0;
    in_region_q <= 65'(address_i) - 65'(base);
    in_pages_q  <= address_i + 64'(offset_i) - base + 64'(first_offset);

    // With a bit to spare, neither a borrow nor a carry can pass for a small number.
    permitted_o <= owned_q && 66'(in_region_q) + 66'(bytes_i) <= 66'(size);
    page_q <= continues_o ? qp_i.scratch__responder_pages__cursor__page
                          : qp_i.scratch__responder_pages__region__first_page + 32'(in_pages_q >> page_log2);
    in_page_q <= continues_o ? qp_i.scratch__responder_pages__cursor__in_page : 32'(in_pages_q) & page_mask;

    has_pages_o <= qp_i.scratch__responder_pages__has_pages[0] &&
                   (page_q & ~32'd7) == qp_i.scratch__responder_pages__window &&
                   (second_page & ~32'd7) == qp_i.scratch__responder_pages__window;
    addresses_o    <= {window[second_page[2:0]], window[page_q[2:0]] + 64'(in_page_q)};
    lengths_o      <= splits ? {payload_i - room, room} : {32'd0, payload_i};
    next_page_o    <= page_q + (end_in_page >> page_log2);
    next_in_page_o <= end_in_page & page_mask;
  end

endmodule
