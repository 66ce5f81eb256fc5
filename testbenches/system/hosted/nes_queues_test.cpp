// nes's rings as libnes would write and read them, and contexts and rings that make no sense.

#include "models/base/random.h"
#include "testbenches/system/hosted/nes_fixture.h"

namespace stormsim {
namespace {

class NesRings : public NesAgainstAPeer {
  protected:
    using Words = std::array<u32, 32>;
    static constexpr u64 kToken = 0x123456789a;

    static u32 low(u64 value) { return static_cast<u32>(value); }
    static u32 high(u64 value) { return static_cast<u32>(value >> 32U); }

    SparseMemory& host_memory() { return testbed().host_memory(0); }

    HostAddress own_cq(u32 number) {
        const CqSettings settings{host_memory().map(u64{1024} * 32), 0, 1024, Personality::Nes};
        driver().private_memory.back(hmc::Object::Cq, number);
        driver().commands.execute(HostCommand::CreateCq, number, settings);
        return settings.ring;
    }

    /// Connects a QP whose rings and CQs the driver does not know.
    void open_own(u32 send_code, u32 receive_code) {
        next_cq_ += 2;
        send_cq = own_cq(next_cq_);
        receive_cq = own_cq(next_cq_ + 1);
        sq = host_memory().map(u64{512} * 128);
        rq = host_memory().map(u64{512} * 128);
        q2 = host_memory().map(256);
        edit_contexts(nes::Command::CreateQp, [&](NesWords& words) {
            put(words.misc, 0xf00, (send_code << 10U) | (receive_code << 8U));
            words.cqs = next_cq_ | ((next_cq_ + 1) << 16U);
            std::tie(words.sq_addr_low, words.sq_addr_high) = std::pair(low(raw(sq)), high(raw(sq)));
            std::tie(words.rq_addr_low, words.rq_addr_high) = std::pair(low(raw(rq)), high(raw(rq)));
            std::tie(words.q2_addr_low, words.q2_addr_high) = std::pair(low(raw(q2)), high(raw(q2)));
            std::tie(words.aeq_token_low, words.aeq_token_high) = std::pair(low(kToken), high(kToken));
        });
        open();
        device().set_editor({});
    }

    void write_wqe(HostAddress ring, u32 index, const Words& words) {
        host_memory().store(ring + u64{index} * 128, std::bit_cast<std::array<u8, 128>>(words));
    }

    void ring(bool sends, u32 count) {
        const u32 value = (count << 24U) | (sends ? 0x00800000 : 0) | index_of(end->qp);
        testbed().host(0).write_bar(0x21000, std::bit_cast<std::array<u8, 4>>(value));
    }

    std::array<u32, 8> cqe(HostAddress cq, u32 index) {
        std::array<u8, 32> bytes{};
        host_memory().load(cq + u64{index} * 32, bytes);
        return std::bit_cast<std::array<u32, 8>>(bytes);
    }

    static u64 context_in(const std::array<u32, 8>& words) { return words[2] | (u64{words[3]} << 32U); }

    /// Whether the chip takes a connection from a context that has been changed in this way.
    bool offloads(nes::Command when, const Edit& edit) {
        edit_contexts(when, edit);
        bool taken = true;
        try {
            End& near = create_end(0);
            End& far = create_end(1);
            const auto outcomes = testbed().try_connect(
                near.qp, far.qp, {testbed().stream_setup(0, near.qp), testbed().stream_setup(1, far.qp)});
            taken = outcomes[0].step == ConnectionStep::Established;
            Testbed::sleep(kAWhile);
            verbs(0).destroy_qp(near.qp);
            verbs(1).destroy_qp(far.qp);
        } catch (const VerbsError&) {
            taken = false;
        }
        device().set_editor({});
        return taken;
    }

    HostAddress sq{};
    HostAddress rq{};
    HostAddress q2{};
    HostAddress send_cq{};
    HostAddress receive_cq{};

  private:
    u32 next_cq_ = 1000;
};

// Shows: nes_qp_context.cqs, nes_qp_context.sq_addr_low, nes_qp_context.sq_addr_high
// Shows: nes_qp_context.rq_addr_low, nes_qp_context.rq_addr_high, nes_qp_context.q2_addr_low
// Shows: nes_qp_context.q2_addr_high, nes_qp_context.aeq_token_low, nes_qp_context.aeq_token_high
// Shows: NES_QPCONTEXT_MISC_SQ_SIZE, NES_QPCONTEXT_MISC_RQ_SIZE, HCONTEXT_TSA_WQ_SIZE_4
// Shows: HCONTEXT_TSA_WQ_SIZE_32, HCONTEXT_TSA_WQ_SIZE_128, HCONTEXT_TSA_WQ_SIZE_512
TEST_P(NesRings, LieWhereTheContextSaysAndWrapAtItsSizes) {
    with_peer([&] {
        for (const auto& [code, entries] : {std::pair{0U, 4U}, {1U, 32U}, {2U, 128U}, {3U, 512U}}) {
            open_own(code, 0);
            for (u32 index = 0; index < entries; ++index) {
                write_wqe(sq, index, {12});  // NOP
            }
            for (u32 left = entries; left > 0; left -= lesser(left, 128U)) {
                ring(true, lesser(left, 128U));
                settle();
            }
            // A signalled Send of four inline bytes, with a solicited event.
            Words send{0x90000005, 4};
            send[12] = 0x64636261;
            write_wqe(sq, 0, send);
            ring(true, 1);
            settle();
            ASSERT_EQ(peer->fpdus().size(), 1);
            EXPECT_EQ(peer->fpdus()[0].header.opcode(), RdmapOpcode::SendSolicited);
            EXPECT_THAT(peer->fpdus()[0].payload, testing::ElementsAre('a', 'b', 'c', 'd'));
            EXPECT_EQ(context_in(cqe(send_cq, 0)), kToken << 10U);
            EXPECT_EQ(cqe(send_cq, 0)[6], 0);
            EXPECT_EQ(cqe(send_cq, 0)[7], 0x80000105);
        }

        for (const auto& [code, fifth] : {std::pair{0U, 0U}, {1U, 4U}}) {
            open_own(0, code);
            for (u32 count = 0; count < 5; ++count) {
                const Sge buffer = region(0, 20);
                const u64 address = raw(buffer.address);
                const u32 index = count == 4 ? fifth : count;
                write_wqe(rq, index,
                          {0, 20, 0, 0, 0, 0, 0, 0, low(address), high(address), 5, raw(buffer.key),
                           low(address + 5), high(address + 5), 15, raw(buffer.key)});
                ring(false, 1);
                settle();
                peer->send_fpdu(peer->header(RdmapOpcode::SendSolicited), pattern(20));
                memory(0).expect({&buffer, 1}, pattern(20));
                settle();
                EXPECT_EQ(cqe(receive_cq, count)[0], 20);
                EXPECT_EQ(context_in(cqe(receive_cq, count)), (kToken << 10U) | index);
                EXPECT_EQ(cqe(receive_cq, count)[7] & ~0x3fU, 0x80000200);
            }
        }

        // A Send with no receive ends the connection, and its frame is left 64 bytes into the Q2 buffer.
        peer->send_fpdu(peer->header(RdmapOpcode::Send), {});
        settle();
        std::array<u8, 128> frame{};
        host_memory().load(q2 + 64, frame);
        EXPECT_THAT(std::span(frame).subspan(12, 3), testing::ElementsAre(0x08, 0x00, 0x45));
        ring(true, 1);
        settle();
        EXPECT_EQ(cqe(send_cq, 0)[6], 0x00010001);
    });
}

// Shows: NES_QPCONTEXT_MISC_PCI_FCN, NES_QPCONTEXT_TCPFLOW_TCP_STATE, NES_QPCONTEXT_TCPSTATE_EST
// Shows: NES_QPCONTEXT_TCPSTATE_CLOSED, NES_QPCONTEXT_TCPSTATE_TIME_WAIT
TEST_P(NesRings, ContextsThatCannotWorkAreRefused) {
    using enum nes::Command;
    const std::pair<nes::Command, Edit> cases[] = {
        {CreateQp, [](NesWords& words) { words.misc |= 0x1000; }},
        {CreateQp, [](NesWords& words) { words.misc |= 0x4; }},
        {CreateQp, [](NesWords& words) { words.sq_addr_low += 4; }},
        {OffloadQp, [](NesWords& words) { words.tcp_state_flow_label = 0x10000000; }},
        {OffloadQp, [](NesWords& words) { words.tcp_state_flow_label = 0xb0000000; }},
        {OffloadQp, [](NesWords& words) { words.ird_ord_sizes &= ~0x10000000U; }},
        {OffloadQp, [](NesWords& words) { words.arp_index_vlan = 0x77770000; }},
        {OffloadQp, [](NesWords& words) { words.misc2 |= 0x00050000; }},
        {OffloadQp, [](NesWords& words) { words.snd_max += 1; }},
        {OffloadQp, [](NesWords& words) { words.mss = 0x105b4; }},
        {OffloadQp, [](NesWords& words) { words.cqs += 1; }},
        {OffloadQp, [](NesWords& words) { words.aeq_token_high += 1; }}};
    run([&] {
        testbed().set_tap([](u32, Duration, std::span<u8>) { return true; });
        EXPECT_TRUE(offloads(OffloadQp, [](NesWords&) {}));
        for (const auto& each : cases) {
            EXPECT_FALSE(offloads(each.first, each.second)) << &each - cases;
        }
        QpAttributes attributes{.pd = pd(0), .send_cq = verbs(0).create_cq(1), .send_depth = 511};
        attributes.receive_cq = attributes.send_cq;
        EXPECT_THAT([&] { verbs(0).create_qp(attributes); },
                    testing::ThrowsMessage<VerbsError>(testing::HasSubstr("at most 512 WQEs")));
    });
}

TEST_P(NesRings, GarbageInWqesAndDoorbellsFailsItsQueue) {
    with_peer([&] {
        Random random(1, Random::Stream::Stimulus);
        for (u32 round = 0; round < 40; ++round) {
            open_own(round % 2, round % 2);
            for (u32 index = 0; index < 32; ++index) {
                Words words{};
                for (u32& word : words) {
                    word = low(random.next()) >> (random.below(2) * random.below(32));
                }
                words[0] &= ~0x30U;
                write_wqe(index % 2 == round / 2 % 2 ? sq : rq, index / 2, words);
                write_wqe(index % 2 == round / 2 % 2 ? rq : sq, index / 2, words);
            }
            ring(false, 1 + low(random.below(6)));
            ring(true, round % 5 == 0 ? 255 : 16);
            peer->send_fpdu(peer->header(RdmapOpcode::Send), pattern(8));
            settle();
            EXPECT_NE(cqe(receive_cq, 0)[7] & 0x80, 0) << round;
            EXPECT_TRUE(peer->heard_fin || peer->heard_reset) << round;
        }
    });
}

TEST_P(NesRings, GarbageInAContextIsRefusedOrHarmsOnlyItsConnection) {
    config.tcp.max_rto = kRto;
    run([&] {
        testbed().set_tap([](u32, Duration, std::span<u8>) { return true; });
        Random random(2, Random::Stream::Stimulus);
        Connections& connections = verbs(0).connections();
        u32 refused = 0;
        constexpr u32 kRounds = 60;
        for (u32 round = 0; round <= kRounds; ++round) {
            End& near = create_end(0);
            End& far = create_end(1);
            near.peer = &far;
            testbed().connect(near.qp, far.qp);
            const Works works{work(near, Operation::Write, 6000)};
            connections.suspend(near.qp);
            const std::vector<u8> uploaded = connections.upload_context(near.qp);
            std::vector<u8> spoilt = uploaded;
            for (u64 left = round == kRounds ? 0 : 1 + random.below(3); left > 0; --left) {
                spoilt[random.below(spoilt.size())] = static_cast<u8>(random.next());
            }
            bool intact = spoilt == uploaded;
            try {
                connections.reload_context(near.qp, spoilt);
            } catch (const VerbsError&) {
                ++refused;
                intact = true;
                EXPECT_EQ(connections.upload_context(near.qp), uploaded) << round;
            }
            connections.resume(near.qp);
            post(near, works);
            if (intact) {
                finish(near, works);
            }
            Testbed::sleep(3 * kRto);
            verbs(0).destroy_qp(near.qp);
            verbs(1).destroy_qp(far.qp);
            accept_destination(near, works[0]);
        }
        EXPECT_GT(refused, 0);
        EXPECT_LT(refused, kRounds);
    });
}

TEST_P(NesRings, ReloadIsRefusedWholeOnceItsSourceAddressHasChanged) {
    run([&] {
        testbed().set_tap([](u32, Duration, std::span<u8>) { return true; });
        const End& near = create_end(0);
        testbed().connect(near.qp, create_end(1).qp);
        Connections& connections = verbs(0).connections();
        connections.suspend(near.qp);
        const std::vector<u8> uploaded = connections.upload_context(near.qp);
        std::vector<u8> changed = uploaded;
        ++changed[offsetof(NesWords, cwnd)];
        ++changed[offsetof(NesWords, tcp_state_flow_label)];
        const u32 source = nes::QpContext::source_ip_index.get(uploaded.data());
        device().set_entry(nes::Command::SetSourceIp, source, {1, 2});
        EXPECT_THROW(connections.reload_context(near.qp, changed), VerbsError);
        EXPECT_EQ(connections.upload_context(near.qp), uploaded);
    });
}

INSTANTIATE_TEST_SUITE_P(, NesRings, testing::Values(ChipSize::Default), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
