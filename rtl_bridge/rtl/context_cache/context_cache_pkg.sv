// Types that the modules of the context cache share.
package context_cache_pkg;
  import context_cache_layout_pkg::*;

  typedef logic [$clog2(Tags)-1:0] tag_t;
  typedef logic [19:0] number_t;  // Of an entry, in a pool of the largest size

  typedef enum logic [2:0] {
    Qp      = 3'(TypeQp),
    Cq      = 3'(TypeCq),
    Key     = 3'(TypeKey),
    IwarpQp = 3'(TypeIwarpQp),
    Srq     = 3'(TypeSrq)
  } kind_e;

  typedef enum logic [1:0] {
    Lru    = 2'(PolicyLru),
    Fifo   = 2'(PolicyFifo),
    Random = 2'(PolicyRandom)
  } policy_e;

  typedef struct packed {
    logic [7:0]  function_id;
    logic [31:0] index;
    kind_e       kind;
  } object_t;

  typedef struct packed {
    object_t object;
    tag_t    tag;
  } lock_t;

  typedef enum logic [1:0] {
    Lock,
    Unlock,
    Fill
  } op_e;

  typedef struct packed {
    op_e     op;
    lock_t   lock;
    number_t entry;  // Of an unlock or a fill
    logic    dirty;  // Of an unlock
  } command_t;

  typedef struct packed {
    number_t entry;
    tag_t    tag;
  } grant_t;

  typedef struct packed {
    number_t entry;
    object_t object;
    logic    write_back;
  } transfer_t;

  function automatic int index_bits(int words);
    return words > 1 ? $clog2(words) : 1;
  endfunction

endpackage
