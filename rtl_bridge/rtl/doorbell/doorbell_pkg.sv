package doorbell_pkg;

  // Numbers the queues whose doorbells merge. A virtual function has only send queues among them, so all
  // fifteen take twice the numbers that the physical function does, and not fifteen times.
  localparam int Queues = 3 << 18;
  typedef logic [19:0] queue_t;

  // The `cid` of an iWARP QP is its index, and below that a 1 for the send queue.
  function automatic queue_t physical_queue(logic is_cq, logic is_iwarp, logic [15:0] cid);
    return {2'b10, is_cq, is_iwarp, cid};
  endfunction

  function automatic queue_t virtual_queue(logic [3:0] function_id, logic [14:0] qp);
    return {1'b0, function_id, qp};
  endfunction

endpackage
