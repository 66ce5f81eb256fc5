# Ustorm's requests_retired in assembly. It tells the send CQ how many requests have finished.
# docs/microcode.md says how to build and check it.

    .include "storm_layout.inc"
    .equ  body, sizeof_header
    .equ  length, sizeof_header + sizeof_Completion

    .text
    .globl own_dispatch
own_dispatch:                               # a0 storm, a1 message, a2 section, a3 outbox
    li    t0, ustorm
    bne   a0, t0, others
    lbu   t0, header.kind(a1)
    li    t1, kind_RequestsRetired
    beq   t0, t1, requests_retired
others:
    tail_built_in

requests_retired:
    li    a0, 0
    lbu   t0, ustorm_qp.requester__failed(a2)
    bnez  t0, 1f
    lw    t2, body + RequestsRetired.retired(a1)
    sw    t2, ustorm_qp.requester__reported(a2)

    lw    t0, ustorm_qp.send_cq(a2)
    sw    t0, header.object__index(a3)
    li    t0, object_cq
    sb    t0, header.object__type(a3)
    lbu   t0, header.object__function(a1)
    sb    t0, header.object__function(a3)
    sh    zero, header.object__epoch(a3)
    li    t0, kind_Completion
    sb    t0, header.kind(a3)
    lbu   t0, ustorm_qp.common__traffic_class(a2)
    sb    t0, header.traffic_class(a3)
    li    t0, length
    sh    t0, header.bytes(a3)
    lw    t0, header.key_generation(a1)
    sw    t0, header.key_generation(a3)

    lw    t0, ustorm_qp.handle(a2)
    lw    t1, ustorm_qp.handle + 4(a2)
    sw    t0, body + Completion.qp_handle(a3)
    sw    t1, body + Completion.qp_handle + 4(a3)
    sw    t2, body + Completion.finished(a3)
    sw    zero, body + Completion.bytes(a3)
    sw    zero, body + Completion.status(a3)        # With the flags and the reserved bytes
    sw    zero, body + Completion.status + 4(a3)
    lw    t0, header.object__index(a1)              # The QP names itself, with its own epoch
    sw    t0, body + Completion.qp__index(a3)
    lhu   t0, header.object__type(a1)
    sh    t0, body + Completion.qp__type(a3)
    lhu   t0, ustorm_qp.common__epoch(a2)
    sh    t0, body + Completion.qp__epoch(a3)
    sw    zero, body + Completion.key(a3)
    sw    zero, body + Completion.srq(a3)
    sw    zero, body + Completion.shared_id(a3)
    sw    zero, body + Completion.shared_id + 4(a3)
    li    a0, (length + beat_bytes - 1) / beat_bytes * beat_bytes
1:  ret
