#include "testbenches/conformance/bench.h"

#include <numeric>

#include "testbenches/system/testing/lock_step.h"

namespace stormsim::conformance {

SystemConfig Bench::default_config() {
    SystemConfig config;
    config.protocol = Protocol::Iwarp;
    for (NodeConfig& node : config.nodes) {
        node.personality = Personality::Everest;
    }
    return config;
}

void Bench::run(const SystemConfig& config, const std::function<void(Bench&)>& software, bool lock_step) {
    const LockStep storms(lock_step);
    Testbed testbed(config, storms.cores());
    const bool is_everest = config.nodes[0].personality == Personality::Everest;
    Bench bench(testbed, is_everest);
    const auto whole_test = [&] {
        const CqNumber cq = bench.verbs().create_cq(64);
        if (is_everest) {
            bench.cq_ = bench.settings_of<CqSettings>(everest::Command::CreateCq);
        }
        bench.attributes = {.pd = bench.verbs().allocate_pd(),
                            .send_cq = cq,
                            .receive_cq = cq,
                            .rights = QpRights::Bind | QpRights::Privileged};
        bench.setup = testbed.stream_setup(0, qp_number(0));
        software(bench);
    };
    EXPECT_EQ(testbed.run(whole_test, 60s), Testbed::Outcome::Finished)
        << testing::PrintToString(testbed.waiting());
}

Bench::Bench(Testbed& own, bool is_everest) : testbed(own), intel(own.host_memory(0)) {
    memory().watch_stores([this, is_everest](HostAddress address, std::span<const u8> bytes) {
        is_everest ? see_store(address, bytes) : intel.see_store(bytes);
    });
}

/// The driver stores a ramrod's data and then the ramrod, and InitFunction's shows where the ring is.
void Bench::see_store(HostAddress address, std::span<const u8> bytes) {
    using everest::Ramrod;
    if (bytes.size() == Ramrod::kBytes && address == next_ramrod_.value_or(address)) {
        ramrods.push_back({Ramrod::command.get(bytes.data()), last_store});
        if (!next_ramrod_) {
            const auto function = settings_of<everest::FunctionSetup>(everest::Command::InitFunction);
            status_block_ = function.status_block;
            event_page_ = function.first_event_page;
            memory().watch(status_block_, [this](u64) { follow_events(); });
        }
        next_ramrod_ = address + Ramrod::kBytes;
    }
    if (!bytes.empty()) {
        last_address_ = address;
        last_store.assign(bytes.begin(), bytes.end());
    }
}

void Bench::follow_events() {
    const u32 producer = everest::StatusBlock::producer.get(memory().view(status_block_).data());
    for (; events_followed_ != producer; ++events_followed_) {
        Bytes64 element{};
        memory().load(event_page_ + events_followed_ % 64 * element.size(), element);
        if (events_followed_ % 64 == 63) {
            std::memcpy(&event_page_, element.data(), sizeof event_page_);
        } else {
            events.push_back(element);
        }
    }
}

const Bench::SeenRamrod& Bench::latest(everest::Command command) const {
    const auto found = std::find_if(ramrods.rbegin(), ramrods.rend(),
                                    [&](const SeenRamrod& each) { return each.command == raw(command); });
    if (found == ramrods.rend()) {
        throw std::logic_error("the driver has posted no such ramrod");
    }
    return *found;
}

std::vector<Bench::Bytes64> Bench::cqes() const {
    std::vector<Bytes64> written;
    for (u32 slot = 0; slot < cq_.entries; ++slot) {
        Bytes64 cqe{};
        testbed.host_memory(0).load(cq_.ring + slot * everest::Cqe::kBytes,
                                    {cqe.data(), everest::Cqe::kBytes});
        if (cqe != Bytes64{}) {
            written.push_back(cqe);
        }
    }
    return written;
}

QpNumber Bench::create_qp() { return qp = verbs().create_qp(attributes); }

ScriptedPeer& Bench::connect(const PeerTerms& terms) {
    peer.reset();
    return peer.emplace(testbed, create_qp(), setup, terms);
}

std::vector<u8> Bench::pattern(u32 bytes) {
    std::vector<u8> counting(bytes);
    std::iota(counting.begin(), counting.end(), u8{1});
    return counting;
}

Sge Bench::region(u32 bytes, Access access, std::optional<PdNumber> pd) {
    const VirtualAddress address = testbed.memory(0).allocate(bytes);
    testbed.memory(0).write(address, pattern(bytes));
    return {address, bytes, verbs().register_region(pd.value_or(attributes.pd), address, bytes, access)};
}

std::vector<u8> Bench::contents(const Sge& sge) {
    std::vector<u8> bytes(sge.bytes);
    testbed.memory(0).read(sge.address, bytes);
    return bytes;
}

void Bench::patch_wqe(const std::function<void(u8*)>& patch) {
    if (patch) {
        std::vector<u8> wqe = last_store;
        patch(wqe.data());
        memory().store(last_address_, wqe);
    }
}

void Bench::post(SendRequest request, const std::vector<Sge>& sges, const std::function<void(u8*)>& patch) {
    request.sges = sges;
    ASSERT_TRUE(verbs().post_send(qp, {&request, 1}).ok());
    patch_wqe(patch);
    opcodes.push_back(last_store.empty() ? 0 : last_store[0]);
    Testbed::sleep(kSettle);
}

void Bench::post_receive(const std::vector<Sge>& sges, const std::function<void(u8*)>& patch) {
    const ReceiveRequest request{.id = 7, .sges = sges};
    ASSERT_TRUE((attributes.srq == SrqNumber::None ? verbs().post_recv(qp, {&request, 1})
                                                   : verbs().post_srq_recv(attributes.srq, {&request, 1}))
                    .ok());
    patch_wqe(patch);
    Testbed::sleep(kSettle);
}

void Bench::hear(const DdpHeader& header, std::span<const u8> payload) {
    peer.value().send_fpdu(header, payload);
    Testbed::sleep(kSettle);
}

void Bench::hear_send(u32 bytes, RdmapOpcode opcode, Key key) {
    hear(peer.value().header(opcode, key), pattern(bytes));
}

}  // namespace stormsim::conformance
