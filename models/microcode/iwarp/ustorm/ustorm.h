#pragma once

// Ustorm's part of iWARP: keys, receive WQEs and placement. Acknowledgements pass through here, so none
// overtakes the bytes that it covers.

#include "models/microcode/step.h"

namespace stormsim::microcode::iwarp::ustorm {

// placement.cpp

void inbound_fpdu(const InboundFpdu& fpdu, UstormIwarp& qp, Step& step);
void key_arrived(const KeySnapshot& reply, UstormIwarp& qp, Step& step);
void hmc_data_arrived(const HmcData& reply, UstormIwarp& qp, Step& step);
void wqes_arrived(const HostData& reply, UstormIwarp& qp, Step& step);
void receive_claimed(const ReceiveClaimed& reply, UstormIwarp& qp, Step& step);
void key_changed(const KeyChanged& reply, UstormIwarp& qp, Step& step);

// queues.cpp

void create_qp(const UstormCreateQp& command, UstormIwarp& qp, Step& step);
void create_hosted_qp(const UstormCreateHostedQp& command, UstormIwarp& qp, Step& step);
void offload(const UstormOffload& command, UstormIwarp& qp, Step& step);
void pass_terminate(const UstormTerminate& command, UstormIwarp& qp, Step& step);
void flush(const UstormFlush& command, UstormIwarp& qp, Step& step);
void receive_count_doorbell(const ReceiveCountDoorbell& doorbell, UstormIwarp& qp, Step& step);
void start_rdma(const UstormStartRdma& command, UstormIwarp& qp, Step& step);
void pass_marker(const UstormMarker& marker, UstormIwarp& qp, Step& step);
void pass_ack(const UstormAck& ack, UstormIwarp& qp, Step& step);
void sink_posted(const SinkPosted& posted, UstormIwarp& qp, Step& step);
void receive_doorbell(const ReceiveDoorbell& doorbell, UstormIwarp& qp, Step& step);
/// Completes the receive in hand, which the ring has moved past. The caller fills in what was received.
Completion& complete_receive(UstormIwarp& qp, Status status, Step& step);

}  // namespace stormsim::microcode::iwarp::ustorm
