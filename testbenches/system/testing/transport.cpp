#include "testbenches/system/testing/transport.h"

#include <algorithm>
#include <set>

#include "testbenches/system/testing/lock_step.h"

namespace stormsim {
namespace {

CompletionKind kind_of(Operation operation) {
    constexpr std::array kKinds{CompletionKind::Write, CompletionKind::Read, CompletionKind::Send};
    return kKinds.at(raw(operation));
}

}  // namespace

void shrink(ChipConfig& chip) {
    const std::set<std::string> speeds{"gen", "lanes", "width"};
    reflect::for_each_member<ChipConfig>([&]<class Group>(const char*, Group ChipConfig::*group) {
        reflect::for_each_member<Group>(
            [&]<class T>(const char* name, T Group::*member, const auto& details) {
                if ((std::is_same_v<T, u32> || std::is_same_v<T, Bytes>)&&!speeds.contains(name)) {
                    chip.*group.*member = details.min;
                }
            });
    });
    chip.hmc.descriptors = HmcDescriptors::Paged;
}

void PrintTo(Operation operation, std::ostream* out) {
    *out << std::array{"Write", "Read", "Send"}.at(raw(operation));
}

void PrintTo(Status status, std::ostream* out) { *out << name_of(status); }

void PrintTo(ChipSize size, std::ostream* out) {
    *out << (size == ChipSize::Default ? "Default" : "Smallest");
}

u32 Work::bytes() const {
    u32 total = 0;
    for (const Sge& sge : local) {
        total += sge.bytes;
    }
    return total;
}

Transport::Transport() {
    config.roce.first_psn = 0;
    config.roce.ack_timeout = kAckTimeout;
    if (GetParam() == ChipSize::Smallest) {
        for (NodeConfig& node : config.nodes) {
            shrink(node.chip);
        }
    }
}

void Transport::run(const Testbed::Software& software) {
    const LockStep storms(lock_step);
    Testbed testbed(config, storms.cores());
    testbed_ = &testbed;
    testbed.set_tap(
        [&](u32 node, Duration time, std::span<u8> frame) { return wire.see(node, time, frame); });
    const auto whole_test = [&] {
        prepare_nodes();
        software();
        expect_quiet();
    };
    Testbed::Outcome outcome = Testbed::Outcome::Stopped;
    EXPECT_NO_THROW(outcome = testbed.run(whole_test, 60s));
    EXPECT_EQ(outcome, Testbed::Outcome::Finished) << testing::PrintToString(testbed.waiting());
    testbed_ = nullptr;
}

void Transport::prepare_nodes() {
    // Node 1 starts one object ahead, so that taking a local number for a remote one cannot work.
    testbed().memory(1).allocate(1U << 30U);
    verbs(1).allocate_pd();
    for (u32 node = 0; node < kNodes; ++node) {
        memories_.emplace_back(testbed().memory(node), node);
        pds_.push_back(verbs(node).allocate_pd());
    }
    region(1, 1);
    create_end(1);
}

void Transport::expect_quiet() {
    Testbed::sleep(2 * kAckTimeout);
    wire.reset();
    check_memory();
    for (const End& end : ends_) {
        std::array<Completion, 1> extra;
        EXPECT_EQ(verbs(end.node).poll_cq(end.send_cq, extra), 0) << name_of(extra[0].status);
        EXPECT_EQ(verbs(end.node).poll_cq(end.receive_cq, extra), 0) << name_of(extra[0].status);
    }
    for (u32 node = 0; node < kNodes; ++node) {
        EXPECT_FALSE(verbs(node).wait_for_async_event(0ns)) << "node " << node;
        const ChipStatistics statistics = testbed().statistics(node);
        EXPECT_TRUE(statistics.pcie.errors == 0 || expects_bus_errors);
        // Only the loss of a pause frame excuses an overflow.
        EXPECT_TRUE(statistics.rx_buffer.dropped == 0 || config.link.loss > 0);
    }
    Testbed::sleep(kSettleTime);
    EXPECT_THAT(testbed().waiting(), testing::IsEmpty());
}

Sge Transport::region(u32 node, u32 bytes, Access access) {
    const u32 registered = std::max(bytes, 1U);
    const VirtualAddress address = memory(node).allocate(registered);
    return {address, bytes, verbs(node).register_region(pd(node), address, registered, access)};
}

End& Transport::create_end(u32 node, u32 depth, u32 cq_entries) {
    End end{.node = node,
            .send_cq = verbs(node).create_cq(cq_entries),
            .receive_cq = verbs(node).create_cq(cq_entries)};
    end.qp = verbs(node).create_qp({.pd = pd(node),
                                    .send_cq = end.send_cq,
                                    .receive_cq = end.receive_cq,
                                    .send_depth = depth,
                                    .receive_depth = depth});
    return ends_.emplace_back(end);
}

void Transport::connect(End& on_node_0, End& on_node_1, const Adjust& adjust) {
    on_node_0.peer = &on_node_1;
    on_node_1.peer = &on_node_0;
    for (const End* end : {&on_node_0, &on_node_1}) {
        ConnectionSettings settings = testbed().connection(end->node, end->qp, end->peer->qp);
        if (adjust) {
            adjust(settings);
        }
        verbs(end->node).connect_qp(end->qp, settings);
    }
}

End& Transport::connect(const Adjust& adjust) {
    Testbed::sleep(kSettleTime);
    wire.reset();
    End& end = create_end(0);
    connect(end, create_end(1), adjust);
    return end;
}

Work Transport::work(const End& end, Operation operation, u32 bytes) {
    constexpr std::array kRemoteRights{Access::LocalWrite | Access::RemoteWrite, Access::RemoteRead,
                                       Access::LocalWrite};
    return {operation,
            {region(end.node, bytes, operation == Operation::Read ? Access::LocalWrite : Access::None)},
            {region(1 - end.node, bytes, kRemoteRights.at(raw(operation)))}};
}

PostResult Transport::try_post(End& end, const Works& works) {
    std::vector<SendRequest> requests;
    for (const Work& work : works) {
        const Sge target = work.operation == Operation::Send ? Sge{} : work.remote.at(0);
        requests.push_back({.id = end.sends_posted + requests.size(),
                            .opcode = send_opcode(work.operation),
                            .sges = work.local,
                            .remote_address = target.address,
                            .remote_key = target.key,
                            .signalled = work.signalled,
                            .solicited = work.solicited,
                            .fence = work.fence,
                            .inline_data = work.inline_data});
    }
    const PostResult result = verbs(end.node).post_send(end.qp, requests);
    end.sends_posted += result.posted;
    return result;
}

PostResult Transport::try_post_receive(End& end, const std::vector<Sge>& sges) {
    const ReceiveRequest request{.id = end.receives_posted, .sges = sges};
    const PostResult result = verbs(end.node).post_recv(end.qp, {&request, 1});
    end.receives_posted += result.posted;
    return result;
}

void Transport::post(End& end, const Works& works) { EXPECT_EQ(try_post(end, works).refusal, Refusal::None); }

void Transport::post_receive(End& end, const std::vector<Sge>& sges) {
    EXPECT_EQ(try_post_receive(end, sges).refusal, Refusal::None);
}

void Transport::start(End& end, const Works& works) {
    for (const Work& work : works) {
        if (work.operation == Operation::Send) {
            post_receive(*end.peer, work.remote);
            Testbed::sleep(50us);  // The doorbell must not lose a race with the Send
        }
    }
    post(end, works);
}

Completion Transport::next_completion(const End& end, CqNumber cq, u64 id) {
    const std::vector<Completion> completions = testbed().collect(end.node, cq, 1, 2s);
    if (completions.empty()) {
        // Nothing that follows would mean anything, so this ends the test.
        ADD_FAILURE() << "request " << id << " of node " << end.node << " never completed\n"
                      << testing::PrintToString(wire.names_from(0)) << '\n'
                      << testing::PrintToString(wire.names_from(1));
        throw std::runtime_error("a completion is missing");
    }
    EXPECT_EQ(completions[0].id, id);
    EXPECT_EQ(completions[0].qp, end.qp);
    return completions[0];
}

void Transport::expect_success(End& end, const Works& works) {
    for (const Work& work : works) {
        const u64 id = end.sends_completed++;
        if (work.signalled) {
            const Completion completion = next_completion(end, end.send_cq, id);
            EXPECT_EQ(completion.status, Status::Success) << "request " << id;
            EXPECT_EQ(completion.kind, kind_of(work.operation));
            if (work.operation == Operation::Read) {
                EXPECT_EQ(completion.bytes, work.bytes());
            }
        }
        if (work.operation == Operation::Send) {
            End& peer = *end.peer;
            const Completion completion = next_completion(peer, peer.receive_cq, peer.receives_completed++);
            EXPECT_EQ(completion.status, Status::Success) << "the receive for request " << id;
            EXPECT_EQ(completion.kind, CompletionKind::Receive);
            EXPECT_EQ(completion.bytes, work.bytes());
        }
    }
}

void Transport::expect_moved(const End& end, const Works& works) {
    CheckedMemory& local = memory(end.node);
    CheckedMemory& remote = memory(1 - end.node);
    for (const Work& work : works) {
        if (work.operation == Operation::Read) {
            local.expect(work.local, remote.expected(work.remote));
        } else {
            remote.expect(work.remote, local.expected(work.local));
        }
    }
}

void Transport::finish(End& end, const Works& works) {
    expect_success(end, works);
    expect_moved(end, works);
    // A Write's ACK may leave while its data is still crossing the responder's PCIe link.
    if (std::ranges::count(works, Operation::Write, &Work::operation) > 0) {
        Testbed::sleep(kSettleTime / 10);
    }
    check_memory();
}

void Transport::transfer(End& end, const Works& works) {
    start(end, works);
    finish(end, works);
}

void Transport::accept_destination(const End& end, const Work& work) {
    if (work.operation == Operation::Read) {
        memory(end.node).accept(work.local);
    } else {
        memory(1 - end.node).accept(work.remote);
    }
}

void Transport::expect_sends(End& end, const std::vector<Status>& statuses) {
    for (const Status status : statuses) {
        const u64 id = end.sends_completed++;
        EXPECT_EQ(next_completion(end, end.send_cq, id).status, status) << "request " << id;
    }
}

void Transport::expect_receives(End& end, const std::vector<Status>& statuses) {
    for (const Status status : statuses) {
        const u64 id = end.receives_completed++;
        EXPECT_EQ(next_completion(end, end.receive_cq, id).status, status) << "receive " << id;
    }
}

void Transport::expect_error_state(End& end) {
    post(end, {{.operation = Operation::Send, .signalled = false}, {.operation = Operation::Send}});
    expect_sends(end, {Status::Flushed, Status::Flushed});
    post_receive(end, {});
    expect_receives(end, {Status::Flushed});
}

void Transport::expect_event(const End& end, AsyncEvent event) {
    const AsyncReport report = verbs(end.node).wait_for_async_event(kSettleTime).value_or(AsyncReport{});
    EXPECT_EQ(report.event, event);
    EXPECT_EQ(report.qp, end.qp);
}

void Transport::check_memory() {
    for (const CheckedMemory& each : memories_) {
        each.check();
    }
}

// Some programs use only the fixtures that derive from it.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Transport);
INSTANTIATE_TEST_SUITE_P(, Transport, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace stormsim
