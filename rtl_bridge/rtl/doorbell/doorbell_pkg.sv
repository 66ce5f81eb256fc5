package doorbell_pkg;

  // Names a send queue, a receive queue or a CQ.
  typedef struct packed {
    logic        is_cq;
    logic [15:0] cid;
  } queue_t;

endpackage
