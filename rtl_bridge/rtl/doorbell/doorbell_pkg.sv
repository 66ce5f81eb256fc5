package doorbell_pkg;

  // Names a send queue, a receive queue or a CQ.
  typedef struct packed {
    logic        is_cq;
    logic        is_iwarp;
    logic [15:0] cid;  // Of an iWARP QP: its index, and below that a 1 for the send queue
  } queue_t;

endpackage
