// How a connection of i40iw ends: what the driver makes of the chip's events, and the states on the way.
// Numbers are those of i40iw_d.h and of RFC 5040.

#include "testbenches/host/i40iw/device.h"
#include "testbenches/system/testing/stream_fixture.h"

namespace stormsim {
namespace {

class I40iwEndings : public AgainstAPeer {
  protected:
    using Report = std::pair<AsyncEvent, Cause>;
    using Reports = std::vector<Report>;
    using States = std::pair<u32, u32>;  ///< Of iWARP and of TCP

    static constexpr Report kClosed{AsyncEvent::Closed, Cause::None};
    static constexpr Duration kEnding = 3ms;
    static constexpr Duration kCloseTimeout = 30ms;

    I40iwEndings() {
        config.nodes[0].personality = Personality::I40iw;
        config.tcp.retries = 1;
        config.tcp.close_timeout = kCloseTimeout;
    }

    i40iw::I40iwDevice& device() { return i40iw::device_of(verbs(0)); }

    Reports reports(Duration time = kEnding) {
        Testbed::sleep(time);
        Reports found;
        for (AsyncReport report = next_report(0ns); report.event != AsyncEvent::None;
             report = next_report(0ns)) {
            found.emplace_back(report.event, report.cause);
            received_terminate = report.terminate.empty() ? received_terminate : report.terminate;
        }
        return found;
    }

    /// -1 if there was none.
    int terminate_code() {
        const std::vector<u8> payload = peer->terminate();
        return payload.empty() ? -1 : payload[0] * 256 + payload[1];
    }

    /// A connection with a receive and, if asked, two Reads that the peer never answers.
    void begin(bool with_reads = false) {
        open();
        post_receive(*end, {region(0, 8)});
        if (with_reads) {
            post(*end, {request(Operation::Read, 8), request(Operation::Read, 8)});
        }
        settle();
    }

    struct Ending {
        Reports events;
        std::vector<Status> sends{};
        Status receive = Status::Flushed;
        int terminate = -1;
        bool fin = true;
        bool reset = false;
    };

    void expect_ending(const char* what, const Ending& ending, Duration time = kEnding) {
        SCOPED_TRACE(what);
        EXPECT_EQ(reports(time), ending.events);
        EXPECT_EQ(terminate_code(), ending.terminate);
        EXPECT_EQ(peer->heard_fin, ending.fin);
        EXPECT_EQ(peer->heard_reset, ending.reset);
        expect_sends(*end, ending.sends);
        expect_receives(*end, {ending.receive});
        expect_error_state(*end);
    }

    /// By an upload that does not freeze.
    States states() {
        using i40iw::cqp::UploadCommand;
        SparseMemory& host = testbed().host_memory(0);
        const HostAddress buffer = host.map(i40iw::cqp::kQpContextBytes);
        Testbed::sleep(2 * kAWhile);
        const i40iw::ControlResult result =
            device().control().execute(i40iw::ControlWqe(i40iw::cqp::Opcode::UploadContext)
                                           .with(UploadCommand::qp, index_of(end->qp))
                                           .with(UploadCommand::type, 1)
                                           .with(UploadCommand::buffer, buffer));
        return {result.value, host.view(buffer)[59] >> 4U};
    }

    bool modify(u32 state, u32 action = 0, u32 bytes = 0) {
        using i40iw::cqp::QpCommand;
        return device()
            .control()
            .execute(device()
                         .qps()
                         .modification(index_of(end->qp), static_cast<i40iw::cqp::IwarpState>(state))
                         .with(QpCommand::terminate_action, action)
                         .with(QpCommand::terminate_bytes, bytes))
            .ok();
    }

    std::vector<u8> received_terminate;
};

TEST_P(I40iwEndings, SoftwareSeesWhatItWouldWithAnyPersonality) {
    using enum Status;
    const auto error = [](Cause cause) { return Report{AsyncEvent::QpError, cause}; };
    with_peer([&] {
        Connections& connections = verbs(0).connections();
        begin();
        connections.close(end->qp);
        expect_ending("we close", {.events = {kClosed}});
        begin();
        peer->close();
        expect_ending("the peer closes", {.events = {kClosed}});
        begin(true);
        connections.close(end->qp);
        expect_ending(
            "we close with work",
            {.events = {error(Cause::BadClose)}, .sends = {Flushed, Flushed}, .fin = false, .reset = true});
        begin(true);
        peer->close();
        expect_ending("the peer closes while we have work", {.events = {error(Cause::BadLlpClose), kClosed},
                                                             .sends = {Flushed, Flushed},
                                                             .terminate = 0x0207});
        begin();
        peer->send_fpdu(peer->header(RdmapOpcode::Send), pattern(9));
        expect_ending("a Send is too long",
                      {.events = {kClosed}, .receive = LocalLength, .terminate = 0x1205});

        begin();
        Work bad = request(Operation::Write, 8);
        ++bad.local[0].bytes;
        post(*end, {request(Operation::Write, 8), bad, request(Operation::Write, 8)});
        expect_ending("a WQE fails",
                      {.events = {kClosed}, .sends = {Success, LocalProtection, Flushed}, .terminate = 0});

        begin(true);
        const std::vector<u8> payload{0x11, 0x01, 0, 0};
        peer->send_fpdu(peer->header(RdmapOpcode::Terminate), payload);
        expect_ending("a Terminate comes",
                      {.events = {{AsyncEvent::TerminateReceived, Cause::RemoteTermination}, kClosed},
                       .sends = {RemoteTermination, Flushed}});
        EXPECT_EQ(received_terminate, payload);

        begin(true);
        connections.terminate(end->qp, TerminateCode{0x02ff});
        EXPECT_THROW(connections.terminate(end->qp, TerminateCode{0x0100}), VerbsError);
        expect_ending("we terminate",
                      {.events = {kClosed}, .sends = {Flushed, Flushed}, .terminate = 0x02ff});
        begin(true);
        peer->reset();
        expect_ending("a reset comes",
                      {.events = {error(Cause::ConnectionReset)}, .sends = {Flushed, Flushed}, .fin = false});
        begin();
        peer->answers = false;
        post(*end, {request(Operation::Write, 8), request(Operation::Write, 8)});
        expect_ending("retries run out",
                      {.events = {error(Cause::ConnectionLost)},
                       .sends = {RetryExceeded, Flushed},
                       .fin = false,
                       .reset = true},
                      5 * kRto);
        begin(true);
        verbs(0).move_to_error(end->qp);
        expect_ending("we reset", {.sends = {Flushed, Flushed}, .fin = false, .reset = true});
    });
}

TEST_P(I40iwEndings, TerminateQuotesTheFrameInQ2WithTheRfcsCodeOrIntels) {
    struct Case {
        RdmapOpcode opcode;
        bool bad_crc;
        int rfc;
        int intel;
        u8 follows;
        u32 quoted;
    };
    const Case cases[] = {{RdmapOpcode::Write, false, 0x1100, 0x0200, 0xc0, 2 + 14},
                          {RdmapOpcode::ReadRequest, false, 0x0100, 0x0200, 0xe0, 2 + 18 + 28},
                          {RdmapOpcode::Send, false, 0x1202, 0x1202, 0xc0, 2 + 18},
                          {RdmapOpcode::Send, true, 0x2002, 0x2302, 0x00, 0}};
    with_peer([&] {
        Sge wrong_tag = region(0, 8);
        wrong_tag.key = Key{raw(wrong_tag.key) ^ 0x55U};
        for (const Case& each : cases) {
            for (const bool vendor : {false, true}) {
                open({}, [&](StreamSetup& setup) { setup.offer.vendor_terminate_codes = vendor; });
                const bool writes = each.opcode == RdmapOpcode::Write;
                peer->add(writes ? peer->header(each.opcode, wrong_tag.key, wrong_tag.address)
                                 : peer->header(each.opcode),
                          each.opcode == RdmapOpcode::ReadRequest
                              ? ScriptedPeer::read_request(wrong_tag, Key{7}, {})
                              : pattern(8));
                peer->stream.back() ^= each.bad_crc ? 1 : 0;
                peer->flush();
                EXPECT_THAT(reports(), testing::ElementsAre(testing::Key(AsyncEvent::QpError), kClosed));
                const int code = vendor ? each.intel : each.rfc;
                std::vector<u8> expected{static_cast<u8>(code / 256), static_cast<u8>(code), each.follows, 0};
                std::copy_n(peer->stream.begin(), each.quoted, std::back_inserter(expected));
                EXPECT_EQ(peer->terminate(), expected);
            }
        }
    });
}

// Shows: I40IWQP_TERM_SEND_TERM_AND_FIN, I40IWQP_TERM_SEND_TERM_ONLY, I40IWQP_TERM_SEND_FIN_ONLY
// Shows: I40IWQP_TERM_DONOT_SEND_TERM_OR_FIN, I40IWQPC_Q2ADDR, I40IW_AE_TERMINATE_SENT
TEST_P(I40iwEndings, EachTerminateActionSendsWhatItNames) {
    constexpr std::pair<bool, bool> kTerminateAndFin[] = {
        {true, true}, {true, false}, {false, true}, {false, false}};
    with_peer([&] {
        std::vector<u32> codes;
        device().watch_events([&](const u8* aeqe) {
            codes.push_back(i40iw::Aeqe::code.get(aeqe));
            return true;
        });
        for (u32 action = 0; action < 4; ++action) {
            SCOPED_TRACE(action);
            const auto [terminates, closes] = kTerminateAndFin[action];
            open();
            codes.clear();
            const std::vector<u8> payload{0x02, static_cast<u8>(action), 0, 0};
            testbed().host_memory(0).store(device().qps().q2_of(index_of(end->qp)), payload);
            EXPECT_TRUE(modify(5, action, terminates ? 4 : 0));
            settle(kEnding);
            EXPECT_EQ(peer->terminate(), terminates ? payload : std::vector<u8>{});
            EXPECT_EQ(peer->heard_fin, closes);
            EXPECT_EQ(std::ranges::count(codes, 0x602), terminates ? 1 : 0);
            EXPECT_EQ(std::ranges::count(codes, 0x501), closes ? 1 : 0);
        }
        device().watch_events({});
    });
}

// Shows: I40IW_QP_STATE_INVALID, I40IW_QP_STATE_IDLE, I40IW_QP_STATE_RTS, I40IW_QP_STATE_CLOSING
// Shows: I40IW_QP_STATE_TERMINATE, I40IW_QP_STATE_ERROR, I40IW_TCP_STATE_NON_EXISTENT, I40IW_TCP_STATE_CLOSED
// Shows: I40IW_TCP_STATE_ESTABLISHED, I40IW_TCP_STATE_CLOSE_WAIT, I40IW_TCP_STATE_FIN_WAIT_1
// Shows: I40IW_TCP_STATE_CLOSING, I40IW_TCP_STATE_LAST_ACK, I40IW_TCP_STATE_FIN_WAIT_2, I40IW_TCP_STATE_TIME_WAIT
TEST_P(I40iwEndings, StatesFollowTheVerbsSpecificationAndRfc9293) {
    with_peer([&] {
        end = &create_end(0);
        EXPECT_EQ(states(), States(1, 0));
        EXPECT_FALSE(modify(3));
        EXPECT_FALSE(modify(5, 2));

        open();
        peer->answers = false;
        EXPECT_TRUE(modify(0));
        EXPECT_FALSE(modify(1));
        EXPECT_FALSE(modify(4));
        EXPECT_EQ(states(), States(2, 5));
        EXPECT_TRUE(modify(3));
        EXPECT_EQ(states(), States(3, 7));
        peer->acknowledge(1);
        EXPECT_EQ(states(), States(3, 10));
        peer->close();
        EXPECT_EQ(states(), States(1, 11));
        EXPECT_EQ(reports(kCloseTimeout), Reports{kClosed});
        EXPECT_EQ(states(), States(1, 1));

        open();
        peer->answers = false;
        EXPECT_TRUE(modify(3));
        settle();
        peer->close();
        EXPECT_EQ(states(), States(3, 8));
        EXPECT_TRUE(modify(6));
        EXPECT_EQ(states(), States(6, 1));
        EXPECT_FALSE(peer->heard_reset) << "the command did not ask for one";

        open();
        peer->answers = false;
        EXPECT_TRUE(modify(5, 3));
        EXPECT_EQ(states(), States(5, 5));
        peer->close();
        EXPECT_EQ(states(), States(5, 6));
        EXPECT_TRUE(modify(5, 2));
        EXPECT_EQ(states(), States(5, 9));
        peer->acknowledge(1);
        EXPECT_EQ(states(), States(6, 1));
        EXPECT_EQ(reports(), Reports{kClosed});
    });
}

INSTANTIATE_TEST_SUITE_P(, I40iwEndings, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
