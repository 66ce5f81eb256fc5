// The i40iw driver's PCI functions: how one comes up, its CQs, and a virtual one beside the physical.

#include "testbenches/host/i40iw/device.h"
#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

class I40iwFunctions : public Transport {
  protected:
    /// A QP of any function.
    struct Owner {
        Verbs* verbs = nullptr;
        PdNumber pd{};
        CqNumber cq{};
        QpNumber qp{};
    };

    I40iwFunctions() {
        config.protocol = Protocol::Iwarp;
        config.nodes[0].personality = Personality::I40iw;
    }

    End& connected(u32 cq_entries = 256) {
        testbed().set_tap({});
        End& near = create_end(0, 64, cq_entries);
        End& far = create_end(1);
        near.peer = &far;
        far.peer = &near;
        testbed().connect(near.qp, far.qp);
        return near;
    }

    static Owner make_owner(Verbs& function, PdNumber pd) {
        const CqNumber cq = function.create_cq(16);
        return {&function, pd, cq, function.create_qp({.pd = pd, .send_cq = cq, .receive_cq = cq})};
    }

    /// Returns node 1's end.
    End& accept_from_node_1(const Owner& owner) {
        End& far = create_end(1);
        const StreamSetup own = testbed().stream_setup(0, owner.qp);
        const StreamSetup other = testbed().stream_setup(1, far.qp);
        Connections& listener = owner.verbs->connections();
        listener.listen_and_accept(Testbed::kPort, owner.qp, own.options, own.offer);
        verbs(1).connections().connect(far.qp, listener.address(), Testbed::kPort, other.options,
                                       other.offer);
        for (Connections* const side : {&listener, &verbs(1).connections()}) {
            EXPECT_EQ(side->wait_for_connection_event(100ms).value_or(ConnectionEvent{}).step,
                      ConnectionStep::Established);
        }
        return far;
    }

    static Status write(const Owner& owner, const Sge& source, const Sge& target) {
        const SendRequest request{.opcode = SendOpcode::Write,
                                  .sges = {&source, 1},
                                  .remote_address = target.address,
                                  .remote_key = target.key};
        EXPECT_TRUE(owner.verbs->post_send(owner.qp, {&request, 1}).ok());
        Testbed::sleep(2 * kSettleTime);
        std::array<Completion, 2> completions;
        EXPECT_EQ(owner.verbs->poll_cq(owner.cq, completions), 1);
        return completions[0].status;
    }

    static std::vector<Cause> causes_reported(Verbs& function) {
        std::vector<Cause> causes;
        while (const std::optional<AsyncReport> report = function.wait_for_async_event(2 * kSettleTime)) {
            causes.push_back(report->cause);
        }
        return causes;
    }
};

TEST_P(I40iwFunctions, ComesUpInTheOrderOfLinux) {
    run([&] {
        const HostAddress ring = i40iw::device_of(verbs(0)).control().ring();
        std::vector<u32> opcodes;
        for (u64 slot = 0; opcodes.empty() || opcodes.back() != 0x0e; ++slot) {
            const u8* const wqe = testbed().host_memory(0).view(ring + slot * 64).data();
            ASSERT_EQ(wqe[31] >> 7U, 1) << "the valid bit of command " << slot;
            if (const u32 opcode = wqe[28] & 0x3fU; opcodes.empty() || opcodes.back() != opcode) {
                opcodes.push_back(opcode);
            }
        }
        // Query, commit and SDs; the control CQ and CEQ 0; the ILQ and the IEQ; the AEQ; the MAC address.
        EXPECT_THAT(opcodes, testing::ElementsAre(0x20, 0x21, 0x1f, 0x2b, 0x03, 0x16, 0x03, 0, 0x03, 0, 0x19,
                                                  0x14, 0x0e));
        const End& end = create_end(0);
        EXPECT_EQ(index_of(end.qp), 3);
        EXPECT_EQ(raw(end.send_cq), 3);
    });
}

TEST_P(I40iwFunctions, ListsOtherPagesInSizesThatTheChipHas) {
    config.nodes[0].host.page_size = GetParam() == ChipSize::Default ? 1_GiB : 8_KiB;
    run([&] {
        End& end = connected();
        transfer(end, {work(end, Operation::Write, 20'000), work(end, Operation::Read, 20'000)});
    });
}

TEST_P(I40iwFunctions, AResizedCqKeepsWhatWasNotPolledAndItsEvents) {
    run([&] {
        End& end = connected(3);
        Works all;
        for (const u32 entries : {3, 20, 5}) {
            if (!all.empty()) {
                verbs(0).resize_cq(end.send_cq, entries);
            }
            const Works works(entries, work(end, Operation::Write, 8));
            verbs(0).req_notify_cq(end.send_cq, false);
            post(end, works);
            EXPECT_EQ(verbs(0).wait_for_cq_event(kSettleTime), end.send_cq);
            Testbed::sleep(2 * kSettleTime);
            all.insert(all.end(), works.begin(), works.end());
        }
        finish(end, all);
        transfer(end, Works(5, work(end, Operation::Read, 8)));
        EXPECT_THROW(verbs(0).resize_cq(end.send_cq, verbs(0).largest_cq() + 1), VerbsError);
        EXPECT_THROW(verbs(1).resize_cq(end.peer->send_cq, 512), VerbsError);
    });
}

TEST_P(I40iwFunctions, AVirtualFunctionMovesDataAndCannotReachThePfsObjects) {
    config.nodes[0].virtual_functions = 2;
    run([&] {
        End& physical = connected();
        Verbs& function = testbed().virtual_function(0, FunctionId{2});
        const PdNumber own_pd = function.allocate_pd();
        ASSERT_EQ(own_pd, pd(0)) << "only the function is to tell the keys apart";
        const Owner owner = make_owner(function, own_pd);
        ASSERT_EQ(owner.qp, physical.qp);

        // The first key of each function has the same number.
        const Sge of_pf = region(0, 5000);
        Sge own{memory(0).allocate(5000), 5000};
        own.key = function.register_region(own_pd, own.address, own.bytes, Access::All);
        ASSERT_EQ(own.key, of_pf.key);
        End& far = accept_from_node_1(owner);
        const Sge target = region(1, 5000);
        EXPECT_EQ(write(owner, own, target), Status::Success);
        expect_moved(physical, {{Operation::Write, {own}, {target}}});
        transfer(far, {{Operation::Write, {region(1, 5000)}, {own}}});
        transfer(physical, {{Operation::Read, {of_pf}, {target}}});

        // Neither its own requests nor its peer's can use a key that only the PF has.
        region(0, 8);
        const Sge secret = region(0, 8);
        EXPECT_EQ(write(owner, secret, target), Status::LocalProtection);
        const Owner second = make_owner(function, own_pd);
        End& reader = accept_from_node_1(second);
        post(reader, {{Operation::Read, {region(1, 8)}, {secret}}});
        expect_sends(reader, {Status::RemoteOperation});
        EXPECT_THAT(causes_reported(function), testing::Contains(Cause::ReadKey));
        causes_reported(verbs(1));

        // Its commands cannot name a QP that only the PF has, or the PF's private memory.
        create_end(0);
        End& other = connected();
        i40iw::I40iwDevice& device = i40iw::device_of(function);
        EXPECT_FALSE(
            device.control()
                .execute(device.qps().modification(index_of(other.qp), i40iw::cqp::IwarpState::Error))
                .ok());
        EXPECT_FALSE(device.control()
                         .execute(i40iw::ControlWqe(i40iw::cqp::Opcode::UpdateSegments)
                                      .with(i40iw::cqp::SegmentsCommand::skip_first, true))
                         .ok());
        function.destroy_qp(owner.qp);
        for (End* const end : {&physical, &other}) {
            transfer(*end, {work(*end, Operation::Send, 3000)});
        }
        EXPECT_THROW(testbed().virtual_function(0, FunctionId{3}), VerbsError);
    });
}

INSTANTIATE_TEST_SUITE_P(, I40iwFunctions, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
