#include "testbenches/system/testing/objects.h"

#include "testbenches/system/rtl_attachment.h"
#include "tlm/storm/model_core.h"

namespace stormsim {

void PrintTo(const ObjectsChip& chip, std::ostream* out) { *out << chip.name; }

Objects::Objects() {
    config.protocol = GetParam().protocol;
    config.roce.ack_timeout = config.tcp.initial_rto = config.tcp.min_rto = kAckTimeout;
    for (NodeConfig& node : config.nodes) {
        node.personality = GetParam().personality;
        if (GetParam().size == ChipSize::Smallest) {
            shrink(node.chip);
        }
    }
}

void Objects::run(const Testbed::Software& software) {
    std::optional<Bridge> bridge;
    std::optional<RtlAttachment> blocks;
    std::vector<Attachment*> attachments;
    if (GetParam().rtl != nullptr) {
        bridge.emplace(BridgeOptions{.mode = BridgeMode::LockStep,
                                     .blocks = choose_rtl(GetParam().rtl),
                                     .chips = {config.nodes[0].chip, config.nodes[1].chip}});
        attachments.push_back(&blocks.emplace(*bridge));
    }
    Testbed testbed(config, bridge ? bridge->factory() : model_cores(CostTable::built_in()), attachments);
    testbed_ = &testbed;
    const auto whole_test = [&] {
        for (u32 node = 0; node < kNodes; ++node) {
            memories_.emplace_back(testbed.memory(node), node);
            pds_.push_back(verbs(node).allocate_pd());
        }
        software();
        Testbed::sleep(kSettleTime);
        for (const CheckedMemory& each : memories_) {
            each.check();
        }
    };
    Testbed::Outcome outcome = Testbed::Outcome::Stopped;
    EXPECT_NO_THROW(outcome = testbed.run(whole_test, 600s));
    EXPECT_EQ(outcome, Testbed::Outcome::Finished) << testing::PrintToString(testbed.waiting());
    if (bridge && bridge->first_mismatch()) {
        ADD_FAILURE() << to_string(*bridge->first_mismatch());
    }
    testbed_ = nullptr;
}

Sge Objects::region(u32 node, u32 bytes, Access access) {
    const VirtualAddress address = memory(node).allocate(bytes);
    return {address, bytes, verbs(node).register_region(pd(node), address, bytes, access)};
}

Objects::Pair Objects::connect(const OwnerOptions& options) {
    const auto create = [&](u32 node, const OwnerOptions& wanted) {
        Side side{.node = node,
                  .send_cq = verbs(node).create_cq(wanted.cq_entries),
                  .receive_cq = verbs(node).create_cq(wanted.cq_entries)};
        side.qp = verbs(node).create_qp({.pd = pd(node),
                                         .send_cq = side.send_cq,
                                         .receive_cq = side.receive_cq,
                                         .send_depth = 64,
                                         .srq = wanted.srq,
                                         .rights = wanted.rights});
        return side;
    };
    const Pair pair{create(0, options), create(1, {})};
    testbed().connect(pair.owner.qp, pair.peer.qp);
    return pair;
}

SendRequest Objects::transfer(Operation operation, const Sge& local, const Sge& remote) {
    return {.opcode = send_opcode(operation),
            .sges = {&sges_.emplace_back(local), 1},
            .remote_address = remote.address,
            .remote_key = remote.key};
}

SendRequest Objects::fast_register(Key key, const Sge& buffer, Access access, bool zero_based) {
    constexpr u32 kPageBytes = 4096;
    const auto first_offset = static_cast<u32>(raw(buffer.address) % kPageBytes);
    std::vector<HostAddress>& pages = page_lists_.emplace_back();
    for (u32 offset = 0; offset < first_offset + buffer.bytes; offset += kPageBytes) {
        pages.push_back(
            testbed().memory(0).translate(VirtualAddress{raw(buffer.address) - first_offset + offset}));
    }
    changes_.push_back({.address = buffer.address,
                        .bytes = buffer.bytes,
                        .access = access,
                        .zero_based = zero_based,
                        .pages = pages,
                        .first_offset = first_offset});
    return {.opcode = SendOpcode::FastRegister, .key = key, .change = &changes_.back()};
}

SendRequest Objects::bind(Key window, const Sge& range, Access access, bool zero_based) {
    changes_.push_back({range.address, range.bytes, access, zero_based, range.key});
    return {.opcode = SendOpcode::BindWindow, .key = window, .change = &changes_.back()};
}

SendRequest Objects::invalidate(Key key, bool local_fence) {
    return {.opcode = SendOpcode::LocalInvalidate, .local_fence = local_fence, .key = key};
}

void Objects::post(const Side& side, std::vector<SendRequest> requests) {
    for (u64 id = 0; id < requests.size(); ++id) {
        requests[id].id = id;
    }
    EXPECT_EQ(verbs(side.node).post_send(side.qp, requests).refusal, Refusal::None);
}

void Objects::post_receive(const Side& side, const Sge& buffer, u64 id) {
    const ReceiveRequest request{id, {&buffer, 1}};
    EXPECT_EQ(verbs(side.node).post_recv(side.qp, {&request, 1}).refusal, Refusal::None);
    Testbed::sleep(50us);  // The doorbell must not lose a race with the Send
}

std::vector<Completion> Objects::collect(u32 node, CqNumber cq, u32 count) {
    std::vector<Completion> completions = testbed().collect(node, cq, count);
    if (completions.size() != count) {
        throw std::runtime_error("a completion is missing: " + testing::PrintToString(testbed().waiting()));
    }
    return completions;
}

std::vector<Status> Objects::perform(const Side& side, const std::vector<SendRequest>& requests) {
    post(side, requests);
    std::vector<Status> statuses;
    for (u64 id = 0; id < requests.size(); ++id) {
        if (requests[id].signalled) {
            const Completion completion = collect(side.node, side.send_cq, 1)[0];
            EXPECT_EQ(completion.id, id);
            statuses.push_back(completion.status);
        }
    }
    return statuses;
}

void Objects::succeed(const Side& side, const std::vector<SendRequest>& requests) {
    EXPECT_THAT(perform(side, requests), testing::Each(Status::Success));
}

// An iWARP Write may complete before it is refused, so an empty Read shows whether the connection lives.
bool Objects::grants(const Pair& pair, Operation operation, const Sge& remote, const Sge& buffer) {
    const Sge local = region(1, remote.bytes);
    const std::vector<Status> statuses = perform(
        pair.peer, {transfer(operation, local, remote), transfer(Operation::Read, part(local, 0, 0))});
    if (statuses.back() != Status::Success) {
        return false;
    }
    if (operation == Operation::Write) {
        memory(0).expect({&buffer, 1}, memory(1).expected({&local, 1}));
    } else {
        memory(1).expect({&local, 1}, memory(0).expected({&buffer, 1}));
    }
    return true;
}

std::vector<AsyncReport> Objects::events(u32 node) {
    std::vector<AsyncReport> reports;
    while (const std::optional<AsyncReport> report = verbs(node).wait_for_async_event(kSettleTime)) {
        reports.push_back(*report);
    }
    return reports;
}

GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Objects);
INSTANTIATE_TEST_SUITE_P(
    , Objects,
    testing::Values(
        ObjectsChip{"RoceWithRtl", Protocol::Roce, Personality::Qed, ChipSize::Default, "all,handlers"},
        ObjectsChip{"RoceSmallest", Protocol::Roce, Personality::Qed, ChipSize::Smallest},
        ObjectsChip{"IwarpSmallest", Protocol::Iwarp, Personality::Qed, ChipSize::Smallest},
        ObjectsChip{"EverestWithRtl", Protocol::Iwarp, Personality::Everest, ChipSize::Default, "storms"}),
    testing::PrintToStringParamName());

}  // namespace stormsim
