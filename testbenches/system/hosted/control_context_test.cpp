// What each field of i40iw's QP context does. Every case has a QP of its own.

#include "testbenches/system/hosted/raw_qp.h"

namespace stormsim::raw_control {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ControlContextTest : public RawControl {
  protected:
    struct Change {
        u32 offset;
        u32 shift;
        u32 width;
        u64 value;
    };

    /// It resets the last one, whose timers would otherwise run on.
    Qp& connected(std::initializer_list<Change> changes = {}) {
        if (!qps_.empty()) {
            pf().must(qps_.back().destruction());
            pf().events();
            while (!pf().take(pf().cq).empty()) {
            }
        }
        Qp& qp = qps_.emplace_back(*this, pf(), 10 + qps_.size());
        for (const Change& change : changes) {
            qp.context.put(change.offset, change.shift, change.width, change.value);
        }
        return qp.connect();
    }

    /// Zero if there is none.
    u64 first_event() {
        const std::vector<Event> events = pf().events();
        return events.empty() ? 0 : events[0].code;
    }

    /// Changes the words of the queue's context that are ours.
    void set_defaults(std::initializer_list<Change> changes) {
        Wqe context = pf().host_context();
        for (const Change& change : changes) {
            context.put(change.offset, change.shift, change.width, change.value);
        }
        ASSERT_EQ(pf().start(context), 1);
    }

  private:
    std::deque<Qp> qps_;
};

// Shows: I40IWQPC_IPV4, I40IWQPC_TTL, I40IWQPC_TOS, I40IWQPC_SRCPORTNUM, I40IWQPC_DESTPORTNUM
// Shows: I40IWQPC_FLOWLABEL, I40IWQPC_DESTIPADDR0, I40IWQPC_DESTIPADDR1, I40IWQPC_DESTIPADDR2
// Shows: I40IWQPC_DESTIPADDR3, I40IWQPC_LOCAL_IPADDR0, I40IWQPC_LOCAL_IPADDR1, I40IWQPC_LOCAL_IPADDR2
// Shows: I40IWQPC_LOCAL_IPADDR3, I40IWQPC_INSERTVLANTAG, I40IWQPC_VLANTAG, I40IWQPC_DIS_VLAN_CHECKS
// Shows: I40IWQPC_TIMESTAMP, I40IWQPC_TIMESTAMP_RECENT, I40IWQPC_SNDNXT, I40IWQPC_RCVNXT, I40IWQPC_RCVWND
// Shows: I40IWQPC_WSCALE, I40IWQPC_RCVSCALE, I40IWQPC_SNDMSS, I40IWQPC_DDP_VER, I40IWQPC_RDMAP_VER
// Shows: I40IWQPC_STAT_INDEX, I40IWQPC_USESTATSINSTANCE, I40IW_TCP_STATE_ESTABLISHED
TEST_P(ControlContextTest, ShapesEachFrame) {
    run([&] {
        const Heard plain = connected({{24, 24, 8, 0x28}, {56, 32, 4, 3}}).send(2000);
        EXPECT_EQ(plain.path.remote, mapped(Ipv4Address{kOwnIp}));
        EXPECT_EQ(plain.path.local, mapped(Ipv4Address{kPeersIp}));
        EXPECT_EQ(plain.path.local_port, 2010);
        EXPECT_EQ(plain.frame.at(15), 0x28);
        EXPECT_EQ(plain.frame.at(22), 64);
        EXPECT_EQ(raw(plain.tcp.sequence), kOwnStart);
        EXPECT_EQ(raw(plain.tcp.acknowledgement), kPeersStart);
        EXPECT_EQ(plain.tcp.window, 60000);
        EXPECT_EQ(plain.payload_bytes, 1460);
        EXPECT_FALSE(plain.tcp.has_timestamps || plain.path.tagged);
        EXPECT_EQ(plain.payload().at(2) & 3U, 1);
        EXPECT_EQ(plain.payload().at(3) >> 6U, 1);

        const Heard other = connected({{0, 0, 2, 0},
                                       {0, 62, 2, 0},
                                       {0, 3, 1, 0},
                                       {0, 7, 1, 1},
                                       {24, 0, 8, 5},
                                       {40, 0, 64, 0x20010db800000001},
                                       {32, 0, 64, 0x0000000200000003},
                                       {192, 0, 64, 0x20010db800000004},
                                       {184, 0, 64, 0x0000000500000006},
                                       {48, 16, 14, 512},
                                       {56, 0, 20, 0xabcde},
                                       {56, 20, 1, 1},
                                       {56, 32, 4, 3},
                                       {72, 0, 32, 777}})
                                .send(2000);
        EXPECT_EQ(other.path.local, (IpAddress{0x20010db800000001, 0x0000000200000003}));
        EXPECT_EQ(other.path.remote, (IpAddress{0x20010db800000004, 0x0000000500000006}));
        EXPECT_THAT(std::vector(&other.frame[14], &other.frame[18]), ElementsAre(0x60, 0x0a, 0xbc, 0xde));
        EXPECT_EQ(other.frame.at(21), 5);
        EXPECT_EQ(other.tcp.echo, 777);
        EXPECT_EQ(other.tcp.window, 60000 / 8);
        EXPECT_EQ(other.payload_bytes, 500);
        EXPECT_EQ(other.payload().at(2) & 3U, 0);
        EXPECT_EQ(other.payload().at(3) >> 6U, 0);

        for (const u32 unchecked : {0U, 7U}) {
            Qp& qp = connected({{0, 5, 1, 1}, {48, 32, 16, 0x6123}, {0, 19, 3, unchecked}});
            EXPECT_EQ(qp.send(8).path.vlan, 0x6123);
            qp.peer_writes(1);
            EXPECT_EQ(qp.first_byte(), unchecked == 0 ? 0 : 1);
        }

        // GLPES_PFRDMATXSNDSLO of set 6.
        for (const u32 used : {0U, 1U}) {
            connected({{144, 0, 5, 6}, {160, 26, 1, used}}).send(8);
            EXPECT_EQ(pf().read(0x14600 + 6 * 8, 0), used);
        }
    });
}

// Shows: I40IWQPC_SNDWND, I40IWQPC_CWND, I40IWQPC_SSTHRESH, I40IWQPC_SNDSCALE, I40IWQPC_SNDWL1
// Shows: I40IWQPC_NONAGLE, I40IWQPC_DUPACK_THRESH, I40IWQPC_AVOIDSTRETCHACK
TEST_P(ControlContextTest, PacesTcp) {
    run([&] {
        const auto flight = [](Qp& qp) {
            qp.post_send(100000);
            return qp.bytes_heard();
        };
        EXPECT_EQ(flight(connected()), 10 * 1460);
        EXPECT_EQ(flight(connected({{112, 32, 32, 2920}})), 2 * 1460);
        for (const u32 threshold : {2920U, 100000U}) {
            Qp& qp = connected({{112, 32, 32, 2920}, {112, 0, 32, threshold}});
            flight(qp);
            qp.acknowledge(1460);
            EXPECT_EQ(qp.bytes_heard(), threshold == 2920 ? 1460 : 2920);
        }
        // A window update counts only if it is not older than SND.WL1.
        for (const u32 newest : {kPeersStart, kPeersStart + 1}) {
            Qp& qp = connected({{80, 32, 32, 1460}, {56, 20, 1, 1}, {56, 40, 4, 2}, {120, 0, 32, newest}});
            EXPECT_EQ(flight(qp), 1460);
            qp.peer.tcp.window = 1460;
            qp.acknowledge(0);
            EXPECT_EQ(qp.bytes_heard(), newest == kPeersStart ? 3 * 1460 : 0);
        }
        for (const u32 no_nagle : {0U, 1U}) {
            Qp& qp = connected({{0, 4, 1, no_nagle}});
            qp.send(8);
            qp.post_send(8);
            EXPECT_EQ(qp.bytes_heard(), no_nagle * 32);
        }
        for (const u32 threshold : {2U, 5U}) {
            Qp& qp = connected({{0, 16, 3, threshold}});
            qp.post_send(10000);
            qp.listen();
            u32 duplicates = 0;
            while (duplicates < 8 && qp.bytes_heard() == 0) {
                qp.acknowledge(0);
                ++duplicates;
            }
            EXPECT_EQ(duplicates, threshold);
        }
        set_defaults({{48, 0, 24, 100000}, {48, 24, 8, 4}, {48, 62, 1, 1}});
        for (const u32 avoids : {0U, 1U}) {
            Qp& qp = connected({{24, 23, 1, avoids}});
            for (u32 count = 0; count < 4; ++count) {
                qp.peer_writes(1);
                Testbed::sleep(100us);
            }
            EXPECT_EQ(qp.listen().size(), 1 + avoids);
        }
    });
}

// Shows: I40IWQPC_SRTT, I40IWQPC_RTTVAR, I40IWQPC_REXMIT_THRESH, I40IWQPC_KEEPALIVE
// Shows: I40IWQPC_KEEPALIVE_INTERVAL, I40IWQPC_KALIVE_TIMER_MAX_PROBES, I40IW_AE_LLP_TOO_MANY_RETRIES
// Shows: I40IW_AE_LLP_TOO_MANY_KEEPALIVE_RETRIES
TEST_P(ControlContextTest, SetsTimers) {
    run([&] {
        const auto milliseconds = [](Duration time) {
            return std::chrono::round<std::chrono::milliseconds>(time).count();
        };
        const auto timeout = [&](Qp& qp) {
            const Duration first = qp.send(8).time;
            return milliseconds(qp.listen(2s).at(0).time - first);
        };
        // RFC 6298: a second at first, and then SRTT + 4 RTTVAR.
        EXPECT_EQ(timeout(connected()), 1000);
        EXPECT_EQ(timeout(connected({{104, 0, 32, 8 * 300000}})), 300);
        EXPECT_EQ(timeout(connected({{104, 0, 32, 8 * 300000}, {104, 32, 32, 4 * 25000}})), 400);
        EXPECT_EQ(timeout(connected({{104, 0, 32, 8 * 1000}})), 200);

        Qp& silent = connected({{56, 21, 1, 1}, {64, 16, 8, 2}, {64, 24, 8, 3}});
        const Duration start = Testbed::now();
        const std::vector<Heard> probes = silent.listen(8s);
        ASSERT_EQ(probes.size(), 2);
        EXPECT_EQ(milliseconds(probes[0].time - start), 3000);
        EXPECT_EQ(milliseconds(probes[1].time - start), 6000);
        Testbed::sleep(2s);
        EXPECT_EQ(first_event(), 0x50b);
        EXPECT_THAT(connected({{64, 16, 8, 2}, {64, 24, 8, 3}}).listen(8s), IsEmpty());

        set_defaults({{32, 0, 32, 5000}, {32, 32, 32, 2000}, {40, 0, 32, 8000}});
        EXPECT_EQ(timeout(connected()), 5);
        EXPECT_EQ(timeout(connected({{104, 0, 32, 8 * 1000}})), 2);
        for (const u32 retries : {1U, 3U}) {
            Qp& qp = connected({{128, 48, 6, retries}});
            qp.send(8);
            EXPECT_EQ(qp.bytes_heard(30ms), 32 * retries);
            EXPECT_EQ(first_event(), 0x50a);
        }
    });
}

// Shows: I40IWQPC_SNDMARKERS, I40IWQPC_SNDMARKOFFSET, I40IWQPC_RCVMARKERS, I40IWQPC_RCVMARKOFFSET
// Shows: I40IWQPC_RCVNOMPACRC, I40IWQPC_DROPOOOSEG, I40IWQPC_EXCEPTION_LAN_QUEUE
// Shows: I40IW_CQPHC_DISABLE_PFPDUS, I40IW_UDA_QPC_MAXFRAMESIZE
TEST_P(ControlContextTest, FramesTheStream) {
    run([&] {
        const std::vector<u8> marked = connected({{160, 22, 1, 1}, {160, 48, 9, 40}}).send(100).payload();
        EXPECT_EQ(marked.size(), 128);
        EXPECT_EQ(marked.at(43), 40);

        Qp& marking = connected({{160, 29, 1, 1}, {160, 33, 9, 8}});
        marking.framing = MpaFraming{0, true, true}.after(512 - 8);
        marking.peer_writes(1);
        EXPECT_EQ(marking.first_byte(), 1);

        for (const u32 no_crc : {0U, 1U}) {
            Qp& qp = connected({{160, 31, 1, no_crc}});
            qp.framing.crc = false;
            qp.peer_writes(1);
            EXPECT_EQ(qp.first_byte(), no_crc);
        }

        Qp exceptions(*this, pf(), 2);
        Ring cq = exceptions.open_for_datagrams(100);
        const auto reaches_host = [&](Qp& qp, u32 gap) {
            std::vector<u8> part = qp.fpdu(RdmapOpcode::Write, std::vector<u8>(8));
            part.resize(12);
            qp.peer.tcp.sequence = qp.peer.tcp.sequence + gap;
            qp.inject(part);
            return !pf().wait(cq).empty();
        };
        EXPECT_FALSE(reaches_host(connected(), 0));
        EXPECT_TRUE(reaches_host(connected({{176, 32, 12, 2}}), 0));
        EXPECT_TRUE(reaches_host(connected({{176, 32, 12, 2}}), 28));
        EXPECT_FALSE(reaches_host(connected({{176, 32, 12, 2}, {0, 15, 1, 1}}), 28));
        set_defaults({{0, 1, 1, 1}});
        EXPECT_FALSE(reaches_host(connected({{176, 32, 12, 2}}), 0));

        for (const u32 bytes : {100U, 101U}) {
            exceptions.post({raw(exceptions.buffer), bytes, u64{7} << 56U, u64{3} << 32U});
            EXPECT_EQ(first_event(), bytes == 100 ? 0 : 0x132);
        }
    });
}

// Shows: I40IWQPC_PDIDX, I40IWQPC_WRRDRSPOK, I40IWQPC_RDOK, I40IWQPC_ORDSIZE, I40IWQPC_IRDSIZE
// Shows: I40IWQPC_BINDEN, I40IWQPC_FASTREGEN, I40IWQPC_PRIVEN
TEST_P(ControlContextTest, GrantsRights) {
    run([&] {
        connected({{56, 48, 15, kPd + 1}}).peer_writes(1);
        EXPECT_EQ(first_event(), 0x105);
        for (const u32 allowed : {0U, 1U}) {
            Qp& written = connected({{160, 20, 1, allowed}});
            written.peer_writes(1);
            EXPECT_EQ(written.first_byte(), allowed);
            Qp& read = connected({{160, 21, 1, allowed}});
            read.peer_reads(8);
            EXPECT_EQ(read.bytes_heard(), allowed * 28);

            const u64 window = 0x10000 + 0x100 * allowed;
            pf().must(command(0x09).word(8, u64{kPd} << 48U).word(16, window));
            Qp& binding = connected({{160, 23, 1, allowed}});
            binding.post({raw(binding.buffer), binding.stag | (window << 32U), 8,
                          (u64{8} << 32U) | (u64{5} << 48U) | bit(53)});
            EXPECT_EQ(first_event(), allowed != 0 ? 0 : 0x11b);

            const u64 region = window + 0x200;
            pf().must(command(0x09, bit(43)).word(8, u64{kPd} << 48U).word(16, region));
            Qp& registering = connected({{160, 24, 1, allowed}, {160, 25, 1, 1 - allowed}});
            registering.post({0, raw(registering.buffer), 8, region | (u64{9} << 32U) | bit(48)});
            EXPECT_EQ(first_event(), allowed != 0 ? 0 : 0x11c);

            Qp& physical = connected({{160, 25, 1, allowed}, {160, 24, 1, 1 - allowed}});
            physical.stag = 0;
            physical.post_send(8);
            EXPECT_EQ(physical.bytes_heard(), allowed * 32);
        }
        for (const u32 outbound : {1U, 3U}) {
            Qp& qp = connected({{160, 0, 7, outbound}});
            for (u32 count = 0; count < 4; ++count) {
                qp.post_send(8, 1);
            }
            EXPECT_EQ(qp.bytes_heard(), outbound * 52);
        }
        // With no window, the responses wait.
        for (const u32 code : {0U, 1U}) {
            Qp& qp = connected({{160, 16, 2, code}, {80, 32, 32, 0}});
            qp.peer.tcp.window = 0;
            u32 reads = 0;
            for (; reads < 12 && first_event() == 0; ++reads) {
                qp.peer_reads(8);
            }
            EXPECT_EQ(reads, code == 0 ? 3 : 9);
        }
    });
}

// Shows: I40IWQPC_SQADDR, I40IWQPC_RQADDR, I40IWQPC_SQSIZE, I40IWQPC_RQSIZE, I40IWQPC_RQWQESIZE
// Shows: I40IWQPC_TXCQNUM, I40IWQPC_RXCQNUM, I40IWQPC_QPCOMPCTX
TEST_P(ControlContextTest, PlacesTheQueues) {
    run([&] {
        Ring sends = pf().create_cq(20);
        Ring receives = pf().create_cq(21);
        for (const u32 code : {0U, 1U}) {
            Qp& qp = connected({{24, 12, 4, code},
                                {24, 8, 4, code + 1},
                                {0, 8, 2, code + 1},
                                {136, 0, 17, 20},
                                {136, 32, 17, 21}});
            for (u32 count = 0; count < 10; ++count) {
                qp.send(8);
                qp.acknowledge(32 * (count + 1));
                const Words sent = pf().wait(sends);
                EXPECT_EQ(sent.at(1), 0xc00c00 + qp.id);
                EXPECT_EQ(bits(sent[3], 32, 14), count % (4U << code));
                qp.post_receive(8);
                qp.peer_sends(1);
                EXPECT_EQ(bits(pf().wait(receives).at(3), 32, 14), count % 4 * (2U << code));
                qp.listen();
            }
        }
    });
}

INSTANTIATE_TEST_SUITE_P(, ControlContextTest, testing::Values(ChipSize::Default),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim::raw_control
