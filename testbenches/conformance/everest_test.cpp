// What the Everest personality does beyond the vendor's constants.

#include "testbenches/conformance/caller.h"

namespace stormsim::conformance {
namespace {

TEST(EverestCookies, HoldTheOptionsOfTheSyn) {
    Bench::run(Bench::default_config(), [](Bench& bench) {
        u16 port = 1000;
        for (const auto& [announced, kept] :
             {std::pair<u16, u16>{9000, 1460}, {1460, 1460}, {1459, 1440}, {0, 536}, {1, 64}}) {
            Caller caller(bench);
            const bool odd = ++port % 2 != 0;
            const TcpOptions options{.mss = announced,
                                     .window_scale = odd ? u8{14} : u8{0},
                                     .has_window_scale = odd,
                                     .sack_permitted = !odd};
            const TcpSequence cookie = caller.syn(port, options);
            EXPECT_EQ(caller.heard.options.has_window_scale, odd);
            EXPECT_EQ(caller.heard.options.sack_permitted, !odd);
            ASSERT_TRUE(caller.request(port, cookie));
            const PeerSyn peer = bench.settings_of<OpenSettings>(everest::Command::OpenForMpa).peer;
            EXPECT_EQ(std::tie(peer.mss, peer.window_scale, peer.has_window_scale, peer.sack_permitted),
                      std::tie(kept, options.window_scale, options.has_window_scale, options.sack_permitted));
        }
    });
}

TEST(EverestCookies, TakeNoQpUntilOneComesBackUnchanged) {
    Bench::run(Bench::default_config(), [](Bench& bench) {
        Caller caller(bench);
        const TcpSequence cookie = caller.syn(1000);
        EXPECT_NE(caller.syn(1001), cookie);
        EXPECT_FALSE(caller.request(1001, cookie));
        for (u32 bit = 0; bit < 32; ++bit) {
            EXPECT_FALSE(caller.request(1000, TcpSequence{raw(cookie) ^ 1U << bit})) << bit;
        }
        EXPECT_TRUE(caller.request(1000, cookie));
    });
}

TEST(EverestEvents, FollowTheChainOfPagesForSeveralLaps) {
    SystemConfig config = Bench::default_config();
    config.nodes[0].everest.event_pages = 4;
    Bench::run(config, [](Bench& bench) {
        bench.connect();
        const SendRequest empty{};
        for (int armed = 0; armed < 600; ++armed) {
            bench.verbs().req_notify_cq(bench.attributes.send_cq, false);
            ASSERT_TRUE(bench.verbs().post_send(bench.qp, {&empty, 1}).ok());
            ASSERT_EQ(bench.verbs().wait_for_cq_event(1s), bench.attributes.send_cq) << armed;
            bench.testbed.collect(0, bench.attributes.send_cq, 1);
        }
        EXPECT_EQ(std::ranges::count(bench.events, 42, [](const auto& each) { return each[3]; }), 600);
    });
}

// WQEs of one, two and three slots wrap round a ring of nine, and the CQ's toggle flips.
TEST(EverestRings, KeepTheirOrderOverManyLaps) {
    Bench::run(Bench::default_config(), [](Bench& bench) {
        bench.attributes.send_depth = 3;
        bench.attributes.send_cq = bench.verbs().create_cq(3);
        ScriptedPeer& peer = bench.connect();
        const Sge source = bench.region(128);
        for (u32 bytes = 0; bytes <= 128; bytes += 8) {
            const Sge parts[] = {{source.address, 128 - bytes, source.key},
                                 {source.address, bytes, source.key}};
            const SendRequest pair[] = {
                {.sges = {&parts[0], 1}, .signalled = false, .inline_data = true},
                {.id = bytes, .sges = {&parts[1], 1}, .inline_data = bytes % 16 == 0}};
            ASSERT_TRUE(bench.verbs().post_send(bench.qp, pair).ok());
            EXPECT_EQ(bench.testbed.collect(0, bench.attributes.send_cq, 1).at(0).id, bytes);
            EXPECT_EQ(peer.fpdus().at(bytes / 4).payload, Bench::pattern(128 - bytes));
            EXPECT_EQ(peer.fpdus().at(bytes / 4 + 1).payload, Bench::pattern(bytes));
        }
    });
}

}  // namespace
}  // namespace stormsim::conformance
