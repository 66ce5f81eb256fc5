// The chip's and the driver's sockets against peers of every legal style, under the protocol checker.

#include "testbenches/library/testing/foreign_platform.h"

namespace stormsim::foreign {
namespace {

using Operation = NicDriver::Operation;

struct SocketCase {
    const char* name;
    Habits habits;
    std::vector<std::string> settings{};
    std::uint64_t driver_bytes = Computer::kRoceBytes;
};

class Sockets : public testing::TestWithParam<SocketCase> {};

constexpr std::uint32_t kSizes[] = {1, 100, 5001, 40000};
/// Each QP has a slot in each of these areas of the buffers.
constexpr std::uint64_t kSlotBytes = 50001;
enum Area : std::uint64_t { kSource, kWritten, kRead, kReceived };
constexpr std::uint64_t slot(Area area, std::uint64_t qp) {
    return (area * std::size(kSizes) + qp) * kSlotBytes;
}

/// Each QP writes, reads and sends at once. The Send's arrival proves that the Write has landed.
void exchange(Ends& near, Ends& far, std::minstd_rand& random) {
    for (std::uint64_t qp = 0; qp < std::size(kSizes); ++qp) {
        const std::uint32_t bytes = kSizes[qp];
        for (Ends* ends : {&near, &far}) {
            std::generate_n(ends->ram + slot(kSource, qp), bytes,
                            [&] { return static_cast<unsigned char>(random()); });
        }
        const NicDriver::Buffer source = near.buffer(slot(kSource, qp), bytes);
        ASSERT_TRUE(far.driver.post_receive(far.qps[qp], qp, far.buffer(slot(kReceived, qp), bytes)));
        for (const NicDriver::Request& request :
             {NicDriver::Request{kWritten, Operation::Write, source, Computer::kBuffers + slot(kWritten, qp),
                                 far.key},
              {kRead, Operation::Read, near.buffer(slot(kRead, qp), bytes),
               Computer::kBuffers + slot(kSource, qp), far.key},
              {kReceived, Operation::Send, source}}) {
            ASSERT_TRUE(near.driver.post_send(near.qps[qp], request));
        }
    }
    for (std::size_t count = 0; count < std::size(kSizes); ++count) {
        const NicDriver::Completion done = far.next();
        ASSERT_EQ(done.status, "success");
        ASSERT_EQ(done.bytes, kSizes[done.id]);
        for (const Area area : {kWritten, kReceived}) {
            EXPECT_EQ(
                std::memcmp(far.ram + slot(area, done.id), near.ram + slot(kSource, done.id), done.bytes), 0);
        }
    }
    for (std::size_t count = 0; count < 3 * std::size(kSizes); ++count) {
        const NicDriver::Completion done = near.next();
        ASSERT_EQ(done.status, "success");
        const std::uint64_t qp = std::ranges::find(near.qps, done.qp) - near.qps.begin();
        if (done.id == kRead) {
            EXPECT_EQ(std::memcmp(near.ram + slot(kRead, qp), far.ram + slot(kSource, qp), kSizes[qp]), 0);
        }
    }
}

TEST_P(Sockets, CarryEveryByteWithinTheBaseProtocol) {
    // Contexts come and go, and the BAR pushes back.
    std::vector<std::string> settings = {"context_cache.entries=5", "pcie.write_credits=2",
                                         "doorbell.fifo=1"};
    settings.insert(settings.end(), GetParam().settings.begin(), GetParam().settings.end());
    TwoComputers computers(NicSettings(settings), GetParam().habits, GetParam().driver_bytes);
    computers.run([&] {
        Ends near(computers.near, std::size(kSizes));
        Ends far(computers.far, std::size(kSizes));
        near.connect_to(far);
        std::minstd_rand random;
        for (int round = 0; round < 4 && !HasFailure(); ++round) {
            exchange(near, far, random);
        }
    });
    for (const example::ProtocolChecker& checker : computers.near.checkers()) {
        EXPECT_GT(checker.transactions(), 10) << checker.name();
    }
}

constexpr Habits kMixed{TargetStyle::Mixed, InitiatorStyle::Mixed, 60};
constexpr Habits kSlow{TargetStyle::FourPhases, InitiatorStyle::FourPhases, 700};

const SocketCase kSocketCases[] = {
    {"AtOnce", {}},
    {"EarlyCompletion", {TargetStyle::CompletesEarly, InitiatorStyle::CompletesResponse, 30}},
    {"ResponseOnReturn", {TargetStyle::RespondsOnReturn, InitiatorStyle::EndsResponseOnReturn, 30}},
    {"EndOfRequestOnReturn", {TargetStyle::EndsRequestOnReturn, InitiatorStyle::EndsResponseOnReturn, 300}},
    {"FourPhases", {TargetStyle::FourPhases, InitiatorStyle::FourPhases, 8}},
    {"BackPressure", kSlow},
    {"NoEndOfRequest", {TargetStyle::SkipsEndRequest, InitiatorStyle::CompletesResponse, 30}},
    {"Blocking", {TargetStyle::Blocking, InitiatorStyle::Blocking, 30}},
    {"Loose", {TargetStyle::Blocking, InitiatorStyle::Blocking, 30}, {"timing.mode=loose"}},
    {"LooseIwarp",
     kMixed,
     {"timing.mode=loose", "timing.quantum=1us", "protocol=iwarp"},
     Computer::kIwarpBytes},
    {"Mixed", kMixed},
    {"MixedWithManyCredits", kMixed, {"pcie.write_credits=64", "hmc.descriptors=paged"}},
    {"MixedOverIpv6", kMixed, {"ip.version=ipv6", "ip.vlan=7", "host.page_list_levels=0"}},
    {"MixedIwarp", kMixed, {"protocol=iwarp", "pcie.write_credits=64"}, Computer::kIwarpBytes},
    {"MixedEverestAndNes",
     kMixed,
     {"protocol=iwarp", "nodes.0.personality=everest", "nodes.1.personality=nes"},
     Computer::kIwarpBytes},
    {"MixedI40iw",
     kMixed,
     {"protocol=iwarp", "personality=i40iw", "pcie.write_credits=64"},
     Computer::kI40iwBytes},
    {"BackPressureOnI40iw", kSlow, {"protocol=iwarp", "personality=i40iw"}, Computer::kI40iwBytes}};

INSTANTIATE_TEST_SUITE_P(Peers, Sockets, testing::ValuesIn(kSocketCases),
                         [](const auto& test) { return test.param.name; });

class BarInitiators : public testing::TestWithParam<InitiatorStyle> {};

TEST_P(BarInitiators, GetAnAnswerToEachOfManyAccessesBesideBlockingOnes) {
    constexpr std::uint64_t kStatus = 0x1800;  // Bit 1 says that the doorbell FIFO is empty
    constexpr std::uint64_t kNothing = 0x1f00;
    TwoComputers computers(NicSettings({"pcie.write_credits=2"}), {.initiators = GetParam()});
    Initiator& initiator = computers.near.to_bar.initiator;
    std::vector<const Transfer*> reads;
    computers.run([&] {
        for (int count = 0; count < 300; ++count) {
            if (count % 5 < 3) {
                reads.push_back(
                    &initiator.add(tlm::TLM_READ_COMMAND, kStatus, std::vector<unsigned char>(4)));
            } else {
                initiator.add(tlm::TLM_WRITE_COMMAND, kNothing, std::vector<unsigned char>(8));
            }
        }
        for (int count = 0; count < 30; ++count) {
            Transfer write(tlm::TLM_WRITE_COMMAND, kNothing, std::vector<unsigned char>(4));
            sc_time delay = nanoseconds(count);
            initiator.socket->b_transport(write, delay);
            EXPECT_TRUE(write.is_response_ok());
        }
    });
    EXPECT_EQ(computers.near.nic.statistics().at("doorbell.writes"), 120 + 30);
    for (const Transfer* read : reads) {
        ASSERT_TRUE(read->ended && read->is_response_ok() && (read->bytes[0] & 3) == 2);
    }
}

INSTANTIATE_TEST_SUITE_P(Styles, BarInitiators,
                         testing::Values(InitiatorStyle::CompletesResponse,
                                         InitiatorStyle::EndsResponseOnReturn, InitiatorStyle::FourPhases,
                                         InitiatorStyle::Blocking, InitiatorStyle::Mixed));

TEST(TargetSockets, RefuseWhatTheyCannotDoWithTheStandardStatus) {
    TwoComputers computers{NicSettings()};
    computers.run([&] {
        const auto status_of = [](Relay& relay, unsigned bytes,
                                  const std::function<void(Transfer&)>& change) {
            Transfer& transfer =
                relay.initiator.add(tlm::TLM_WRITE_COMMAND, 0x1f00, std::vector<unsigned char>(bytes));
            change(transfer);
            relay.initiator.await(transfer);
            return transfer.get_response_status();
        };
        unsigned char enables[] = {TLM_BYTE_ENABLED, TLM_BYTE_DISABLED};
        const auto mask = [&](Transfer& transfer) {
            transfer.set_byte_enable_ptr(enables);
            transfer.set_byte_enable_length(2);
        };
        Relay& bar = computers.near.to_bar;
        Relay& wire = computers.near.to_peer;
        for (Relay* relay : {&bar, &wire}) {
            EXPECT_EQ(status_of(*relay, 8, [](Transfer&) {}), tlm::TLM_OK_RESPONSE);
            EXPECT_EQ(status_of(*relay, 8, mask), tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
            EXPECT_EQ(status_of(*relay, 8, [](Transfer& t) { t.set_streaming_width(4); }),
                      tlm::TLM_BURST_ERROR_RESPONSE);
            EXPECT_EQ(status_of(*relay, 8, [](Transfer& t) { t.set_command(tlm::TLM_IGNORE_COMMAND); }),
                      tlm::TLM_COMMAND_ERROR_RESPONSE);
        }
        EXPECT_EQ(status_of(bar, 3, [](Transfer&) {}), tlm::TLM_BURST_ERROR_RESPONSE);
        EXPECT_EQ(status_of(bar, 4, [](Transfer& t) { t.set_address(Nic::kBarBytes); }),
                  tlm::TLM_ADDRESS_ERROR_RESPONSE);
        EXPECT_EQ(status_of(wire, 64, [](Transfer& t) { t.set_read(); }), tlm::TLM_COMMAND_ERROR_RESPONSE);
    });
    EXPECT_EQ(computers.near.nic.statistics().at("doorbell.writes"), 1);
    EXPECT_EQ(computers.far.nic.statistics().at("mac.frames_received"), 1);
}

}  // namespace
}  // namespace stormsim::foreign
