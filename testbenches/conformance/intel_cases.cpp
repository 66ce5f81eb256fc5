// The asynchronous events of i40iw. Most have the same provocation as one of Everest's.

#include "testbenches/conformance/intel_cases.h"

#include "testbenches/host/i40iw/device.h"

namespace stormsim::conformance {
namespace {

auto write_with_key(const std::function<Key(Bench&)>& key) {
    return [=](Bench& bench) {
        ScriptedPeer& peer = bench.connect();
        bench.hear(peer.header(RdmapOpcode::Write, key(bench)), Bench::pattern(8));
    };
}

auto with_key_of(KeyRequest (*sound)(Bench&), const std::function<Key(Bench&)>& key) {
    return [=](Bench& bench) {
        KeyRequest request = sound(bench);
        request.key = key(bench);
        connect_and_post(bench, request);
    };
}

Key shared_key(Bench& bench) {
    return bench.verbs().register_shared_region(bench.region().key, bench.attributes.pd, {}, Access::All);
}

Key window_key(Bench& bench) { return bench.verbs().allocate_window(bench.attributes.pd); }

auto send_with_flipped_bits(u64 bits, u32 bytes) {
    return [=](Bench& bench) {
        bench.connect();
        const Sge source = bench.region(bytes);
        const SendRequest send{.sges = {&source, 1}};
        ASSERT_TRUE(bench.verbs().post_send(bench.qp, {&send, 1}).ok());
        bench.intel.flip_in_first_request(bits);
    };
}

std::vector<IntelCase> intel_key_cases() {
    return {{"PeerWriteToFreeKey", "AMP_UNALLOCATED_STAG", 0x102,
             write_with_key([](Bench&) { return make_key(999, 1); })},
            {"PeerWriteToInvalidKey", "AMP_INVALID_STAG", 0x103,
             write_with_key([](Bench& bench) { return sound_registration(bench).key; })},
            {"PeerInvalidatesWindowOfOtherQp", "AMP_BAD_QP", 0x104},
            {"PeerWriteOtherPd", "AMP_BAD_PD", 0x105},
            {"PeerReadUnknownKey", "AMP_BAD_STAG_KEY", 0x106},
            {"PeerWriteBeyondKeys", "AMP_BAD_STAG_INDEX", 0x107,
             write_with_key([](Bench&) { return make_key(0xf003e7, 1); })},
            {"ReceiveOutOfBounds", "AMP_BOUNDS_VIOLATION", 0x108},
            {"PeerWriteWithoutRights", "AMP_RIGHTS_VIOLATION", 0x109},
            {"PeerReadWrapping", "AMP_TO_WRAP", 0x10a},
            {"RegisterShared", "AMP_FASTREG_SHARED", 0x10b, with_key_of(sound_registration, shared_key)},
            {"RegisterValidKey", "AMP_FASTREG_VALID_STAG", 0x10c},
            {"RegisterWindow", "AMP_FASTREG_MW_STAG", 0x10d, with_key_of(sound_registration, window_key)},
            {"RegisterRemoteWriteOnly", "AMP_FASTREG_INVALID_RIGHTS", 0x10e},
            {"RegisterBeyondTable", "AMP_FASTREG_PBL_TABLE_OVERFLOW", 0x10f,
             [](Bench& bench) {
                 KeyRequest request = sound_registration(bench);
                 request.pages.assign(64, HostAddress{request.pages[0]});
                 request.change.bytes *= 64;
                 connect_and_post(bench, request);
             }},
            {"RegisterBeyondHostMemory", "AMP_FASTREG_INVALID_LENGTH", 0x110,
             [](Bench& bench) {
                 KeyRequest request = sound_registration(bench);
                 request.change.pages = request.pages;
                 bench.connect();
                 const SendRequest send{
                     .opcode = request.opcode, .key = request.key, .change = &request.change};
                 ASSERT_TRUE(bench.verbs().post_send(bench.qp, {&send, 1}).ok());
                 // Without a list, and at an address from which it runs out of the host's memory
                 bench.intel.flip_in_first_request(u64{1} << 44U);
                 bench.intel.flip_in_first_request(u64{1} << 62U, 8);
             }},
            {"InvalidateShared", "AMP_INVALIDATE_SHARED", 0x111,
             [](Bench& bench) {
                 connect_and_post(bench, {SendOpcode::LocalInvalidate, shared_key(bench)});
             }},
            {"PeerInvalidatesLocalRegion", "AMP_INVALIDATE_NO_REMOTE_ACCESS_RIGHTS", 0x112},
            {"PeerInvalidatesRegionWithWindow", "AMP_INVALIDATE_MR_WITH_BOUND_WINDOWS", 0x113},
            {"BindTwice", "AMP_MWBIND_VALID_STAG", 0x114,
             [](Bench& bench) {
                 const KeyRequest request = sound_bind(bench);
                 connect_and_post(bench, request);
                 connect_and_post(bench, request);
             }},
            {"BindOfRegion", "AMP_MWBIND_OF_MR_STAG", 0x115},
            {"BindToZeroBased", "AMP_MWBIND_TO_ZERO_BASED_STAG", 0x116},
            {"BindToWindow", "AMP_MWBIND_TO_MW_STAG", 0x117},
            {"BindWriteToReadOnly", "AMP_MWBIND_INVALID_RIGHTS", 0x118},
            {"BindOutOfBounds", "AMP_MWBIND_INVALID_BOUNDS", 0x119},
            {"BindToInvalidRegion", "AMP_MWBIND_TO_INVALID_PARENT", 0x11a},
            {"BindWithoutRight", "AMP_MWBIND_BIND_DISABLED", 0x11b},
            {"RegisterUnprivileged", "PRIV_OPERATION_DENIED", 0x11c},
            {"PeerWriteToKeyZero", "STAG_ZERO_INVALID", 0x206, write_with_key([](Bench&) { return Key{}; })}};
}

std::vector<IntelCase> intel_message_cases() {
    return {{"ReadWithoutResources", "RDMA_READ_WHILE_ORD_ZERO", 0x205},
            {"TooManyReads", "IB_RREQ_AND_Q1_FULL", 0x207,
             [](Bench& bench) {
                 const Sge source = bench.region(64 * 1024);
                 ScriptedPeer& peer = bench.connect();
                 for (u32 read = 0; read <= kMostReads; ++read) {
                     peer.answers = false;
                     peer.send_fpdu(peer.header(RdmapOpcode::ReadRequest),
                                    ScriptedPeer::read_request(source, Key{1}, {}));
                 }
             }},
            {"OpcodeTwo", "WQE_UNEXPECTED_OPCODE", 0x20a, send_with_flipped_bits(u64{1} << 32U, 8)},
            {"EightFragments", "WQE_INVALID_PARAMETER", 0x20b, send_with_flipped_bits(u64{7} << 38U, 8)},
            {"LongStreamedMessage", "WQE_LSMM_TOO_LONG", 0x220, send_with_flipped_bits(u64{1} << 58U, 2000)},
            {"SendMsnAhead", "DDP_INVALID_MSN_GAP_IN_MSN", 0x301},
            {"SendTooLongForReceive", "DDP_UBE_DDP_MESSAGE_TOO_LONG_FOR_AVAILABLE_BUFFER", 0x303},
            {"UntaggedDdpVersion", "DDP_UBE_INVALID_DDP_VERSION", 0x304},
            {"SendWithOffset", "DDP_UBE_INVALID_MO", 0x305},
            {"NoReceive", "DDP_UBE_INVALID_MSN_NO_BUFFER_AVAILABLE", 0x306},
            {"UndefinedQueue", "DDP_UBE_INVALID_QN", 0x307},
            {"ReadRequestNotLast", "DDP_NO_L_BIT", 0x308},
            {"RdmapVersion", "RDMAP_ROE_INVALID_RDMAP_VERSION", 0x311},
            {"UndefinedOpcode", "RDMAP_ROE_UNEXPECTED_OPCODE", 0x312},
            {"ReadRequestWithOffset", "ROE_INVALID_RDMA_READ_REQUEST", 0x313},
            {"WritesDisabled", "ROE_INVALID_RDMA_WRITE_OR_READ_RESP", 0x314},
            {"WrongCrc", "LLP_RECEIVED_MPA_CRC_ERROR", 0x505},
            {"LongReadRequest", "LLP_SEGMENT_TOO_LARGE", 0x506,
             [](Bench& bench) {
                 bench.hear(bench.connect().header(RdmapOpcode::ReadRequest), Bench::pattern(29));
             }},
            {"ShortReadRequest", "LLP_SEGMENT_TOO_SMALL", 0x507}};
}

std::vector<IntelCase> intel_connection_cases() {
    return {{"CloseWithReadOutstanding", "BAD_CLOSE", 0x201},
            {"PeerClosesWithReadOutstanding", "RDMAP_ROE_BAD_LLP_CLOSE", 0x202},
            {"GracefulClose", "LLP_CLOSE_COMPLETE", 0x501},
            {"PeerResets", "LLP_CONNECTION_RESET", 0x502},
            {"PeerCloses", "LLP_FIN_RECEIVED", 0x503, [](Bench& bench) { bench.connect().close(); }},
            {"TerminateArrives", "LLP_TERMINATE_RECEIVED", 0x509,
             [](Bench& bench) {
                 std::vector<u8> message = Bench::pattern(52);
                 message[2] = 0xe0;
                 bench.hear(bench.connect().header(RdmapOpcode::Terminate), message);
                 EXPECT_EQ(bench.verbs().wait_for_async_event(0s).value().terminate, message);
             }},
            {"PeerFallsSilent", "LLP_TOO_MANY_RETRIES", 0x50a},
            {"KeepAliveGoesUnanswered", "LLP_TOO_MANY_KEEPALIVE_RETRIES", 0x50b,
             [](Bench& bench) {
                 TcpSettings& tcp = bench.setup.options.tcp;
                 tcp.keep_alive_idle = tcp.keep_alive_interval = 1'000'000;
                 bench.connect().answers = false;
                 Testbed::sleep(30s);
             }},
            {"HostResets", "RESET_SENT", 0x601,
             [](Bench& bench) {
                 const ScriptedPeer& peer = bench.connect();
                 bench.verbs().move_to_error(bench.qp);
                 Testbed::sleep(Bench::kSettle);
                 EXPECT_TRUE(peer.heard_reset);
             }},
            {"HostAbortsSilently", "RESET_NOT_SENT", 0x603,
             [](Bench& bench) {
                 const ScriptedPeer& peer = bench.connect();
                 i40iw::I40iwDevice& device = i40iw::device_of(bench.verbs());
                 device.control().execute(
                     device.qps().modification(index_of(bench.qp), i40iw::cqp::IwarpState{6}));
                 Testbed::sleep(Bench::kSettle);
                 EXPECT_FALSE(peer.heard_reset);
             }},
            {"HostTerminates", "TERMINATE_SENT", 0x602,
             [](Bench& bench) {
                 const ScriptedPeer& peer = bench.connect();
                 bench.connections().terminate(bench.qp, TerminateCode{0x02ff});
                 Testbed::sleep(Bench::kSettle);
                 EXPECT_THAT(peer.terminate(), testing::ElementsAre(0x02, 0xff, 0, 0));
             }},
            {"HostSuspends", "QP_SUSPEND_COMPLETE", 0x900, [](Bench& bench) {
                 const ScriptedPeer& peer = bench.connect();
                 bench.connections().suspend(bench.qp);
                 bench.post({});
                 EXPECT_THAT(peer.fpdus(), testing::IsEmpty());
             }}};
}

void overflow_receive_cq(Bench& bench) {
    bench.attributes.receive_cq = bench.verbs().create_cq(1);
    bench.connect();
    for (u32 left = 10; left > 0; --left) {
        const ReceiveRequest empty;
        bench.verbs().post_recv(bench.qp, {&empty, 1});
        bench.hear_send(0);
    }
}

std::vector<IntelCase> intel_queue_cases() {
    return {{"QpWithFailedCq", "CQ_OPERATION_ERROR", 0x203, overflow_receive_cq},
            {"CqOverflows", "LCE_CQ_CATASTROPHIC", 0x702, overflow_receive_cq},
            {"UnreadableSendQueue", "LCE_QP_CATASTROPHIC", 0x700, [](Bench& bench) {
                 bench.connect();
                 const SendRequest empty;
                 bench.verbs().post_send(bench.qp, {&empty, 1});
                 bench.memory().unmap(bench.intel.send_queue());
             }}};
}

}  // namespace

const std::vector<IntelCase>& intel_cases() {
    static const std::vector<IntelCase> kAll = [] {
        std::vector<IntelCase> all;
        for (const auto& part :
             {intel_key_cases(), intel_message_cases(), intel_connection_cases(), intel_queue_cases()}) {
            all.insert(all.end(), part.begin(), part.end());
        }
        return all;
    }();
    return kAll;
}

}  // namespace stormsim::conformance
