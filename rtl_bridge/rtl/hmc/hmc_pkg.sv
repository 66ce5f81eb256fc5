// Types that the parts of the HMC share.
package hmc_pkg;
  import hmc_layout_pkg::*;

  // From the top, a private address is a function, a segment, a page, a line and a byte. These are the
  // bits that lie within each.
  localparam int LineBits     = $clog2(LineBytes);
  localparam int PageBits     = $clog2(PageBytes);
  localparam int SegmentBits  = PageBits + $clog2(PagesPerSegment);
  localparam int FunctionBits = SegmentBits + $clog2(Segments);
  localparam int AddressBits  = FunctionBits + $clog2(Functions);

  localparam int DataBits   = 8 * int'(DataBytes);
  localparam int FlagsInRow = 256;  // Cleared in one cycle after reset

  typedef logic [AddressBits-1:0] address_t;
  typedef logic [AddressBits-LineBits-1:0] line_number_t;
  typedef logic [AddressBits-PageBits-1:0] page_number_t;
  typedef logic [63-PageBits:0] frame_t;  // A page of host memory
  typedef logic [DataBits-1:0] data_t;
  typedef logic [DataBytes-1:0] keep_t;

  typedef enum logic [7:0] {
    SetRange   = 8'(OpSetRange),
    SetSegment = 8'(OpSetSegment),
    Forget     = 8'(OpForget),
    Locate     = 8'(OpLocate),
    Read       = 8'(OpRead),
    Write      = 8'(OpWrite),
    Translate  = 8'(OpTranslate),
    Fill       = 8'(OpFill),
    ForgetPage = 8'(OpForgetPage)
  } op_e;

  typedef enum logic [1:0] {
    Lru    = 2'(PolicyLru),
    Fifo   = 2'(PolicyFifo),
    Random = 2'(PolicyRandom)
  } policy_e;

  typedef enum logic [7:0] {
    Fault             = 8'(OutcomeFault),
    Hit               = 8'(OutcomeHit),
    Direct            = 8'(OutcomeDirect),
    Paged             = 8'(OutcomePaged),
    MissingDescriptor = 8'(OutcomeMissingDescriptor)
  } outcome_e;

  // Of a segment, or of a page, for which `direct` means nothing.
  typedef struct packed {
    frame_t frame;
    logic   direct;
    logic   valid;
  } descriptor_t;

  // A command for the caches, and the private memory that it covers.
  typedef struct packed {
    op_e          op;
    logic [31:0]  tag;
    address_t     first;
    line_number_t last;
    keep_t        keep;
    logic         fetched;
    descriptor_t  descriptor;
  } job_t;

  function automatic line_number_t line_of(address_t address);
    return line_number_t'(address >> LineBits);
  endfunction

  function automatic page_number_t page_of(line_number_t line);
    return page_number_t'(line >> (PageBits - LineBits));
  endfunction

  function automatic logic [31:0] xorshift32(logic [31:0] state);
    state ^= state << 13;
    state ^= state >> 17;
    return state ^ (state << 5);
  endfunction

  function automatic int least(int a, int b);
    return a < b ? a : b;
  endfunction

  function automatic int most(int a, int b);
    return a > b ? a : b;
  endfunction

endpackage
