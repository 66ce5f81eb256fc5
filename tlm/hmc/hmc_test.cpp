#include "tlm/hmc/hmc.h"

#include <gtest/gtest.h>

#include <deque>

namespace stormsim {
namespace {

/// What is put out in reply to one command.
struct Output {
    HmcReply reply;
    std::vector<u8> data;
};

/// Stands in for RTL in the loop: the model, with a fault in its replies.
class FaultyRtl : public Boundary {
  public:
    FaultyRtl(void (*spoil)(Output&), std::string& failure) : spoil_(spoil), failure_(failure) {}

    void send(ChannelNumber /*input*/, const Transaction& transaction) override {
        const auto command = transaction.as<HmcCommand>();
        std::vector<u8> data(command.bytes);
        spoil_(outputs_.emplace_back(Output{execute(memory_, command, data), {}}));
    }

    bool tick(const Receiver& receive) override {
        if (outputs_.empty()) {
            return false;
        }
        const Output output = outputs_.front();
        outputs_.pop_front();
        if (const auto* location = std::get_if<HmcLocation>(&output.reply)) {
            receive(raw(HmcChannel::Location), Transaction::of(*location));
        } else if (const auto* answer = std::get_if<HmcAnswer>(&output.reply)) {
            receive(raw(HmcChannel::Answer), Transaction::of(*answer, output.data));
        }
        return true;
    }

    void fail(const std::string& field, const std::string& /*wanted*/,
              const std::string& /*found*/) override {
        failure_ = failed() ? failure_ : field;
    }

    [[nodiscard]] bool failed() const override { return !failure_.empty(); }
    [[nodiscard]] bool in_the_loop() const override { return true; }
    [[nodiscard]] u32 waiting(ChannelNumber /*channel*/) const override { return 0; }
    const Transaction* offered(ChannelNumber /*output*/) override { return nullptr; }
    void grant(ChannelNumber /*output*/) override {}
    void expect(ChannelNumber /*output*/, const Transaction& /*transaction*/) override {}
    void settle(u32 /*refused*/) override {}

  private:
    void (*spoil_)(Output&);
    std::string& failure_;
    PrivateMemory memory_{128_B, 1, 1};
    std::deque<Output> outputs_;
};

/// The HMC between a storm and a host that answers when the test says.
class HmcBench : public sc_core::sc_module {
  public:
    explicit HmcBench(const sc_core::sc_module_name& name) : sc_module(name) {
        hmc.dma.bind(host_);
        contexts_.bind(hmc.contexts);
    }

    template <class Body>
    void send(const Body& body, u16 extra_bytes = 0) {
        sc_core::sc_start(1, sc_core::SC_NS);  // The first time, this binds the fabric
        Envelope& envelope = storm_.take();
        compose<Body>(envelope.message, {}) = body;
        envelope.message.header.bytes += extra_bytes;
        envelope.requester = &storm_;
        storm_.send(envelope);
        sc_core::sc_start(1, sc_core::SC_US);
    }

    /// Page addresses, in a segment at 0x9000.
    void set_up(bool direct) {
        send(SetObjectRange{0, 512, hmc::Object::PageAddress});
        send(SetSegment{HostAddress{0x9000}, 0, true, direct});
    }

    void read(u32 index) { send(ReadHmc{index, hmc::Object::PageAddress, 1}); }

    /// Answers the oldest read, and gives its address.
    u64 answer(u64 word) {
        DmaRequest& transfer = *transfers.at(0);
        transfers.pop_front();
        const u64 address = raw(transfer.address);
        std::memcpy(transfer.data.data(), &word, sizeof word);
        host_.respond(transfer);
        return address;
    }

  private:
    ChipConfig config_;
    Probes probes_;
    Fabric fabric_{"fabric", config_, probes_};
    FabricPort storm_{
        fabric_, {}, [this](Envelope& reply) { replies.push_back(reply.message.body<HmcData>().words[0]); }};
    Initiator<HmcRequest> contexts_{"contexts"};
    Target<DmaRequest> host_{"host", [this](DmaRequest& transfer) {
                                 transfers.push_back(&transfer);
                                 return false;
                             }};

  public:
    Hmc hmc{"hmc", config_, fabric_};
    std::deque<DmaRequest*> transfers;
    std::vector<u64> replies;
};

TEST(HmcShell, ReadsOfTheSameBytesShareOneMiss) {
    HmcBench bench("bench");
    bench.set_up(true);
    bench.read(3);
    bench.read(3);
    EXPECT_EQ(bench.answer(7), 0x9018);
    EXPECT_EQ(bench.replies, (std::vector<u64>{7, 7}));
    EXPECT_TRUE(bench.transfers.empty());
}

TEST(HmcShell, DataReadBeforeAnInvalidationIsNotKept) {
    HmcBench bench("bench");
    bench.set_up(true);
    bench.read(3);
    bench.send(ForgetPageList{3, 1});
    bench.answer(7);
    bench.read(3);
    bench.answer(8);
    EXPECT_EQ(bench.replies, (std::vector<u64>{7, 8}));
}

TEST(HmcShell, AWalkStartsAgainIfItsSegmentIsReplaced) {
    HmcBench bench("bench");
    bench.set_up(false);
    bench.read(3);
    bench.send(SetSegment{HostAddress{0xa000}, 0, true, false});
    EXPECT_EQ(bench.answer(0x1'0001), 0x9000);
    EXPECT_EQ(bench.answer(0x2'0001), 0xa000);
    EXPECT_EQ(bench.answer(7), 0x2'0018);
}

TEST(HmcShell, AWriteLongerThanItsMessageAllowsFaults) {
    HmcBench bench("bench");
    bench.set_up(true);
    bench.send(WriteHmc{.type = hmc::Object::PageAddress}, 4);
    EXPECT_EQ(bench.hmc.statistics().faults, 1);
    EXPECT_TRUE(bench.transfers.empty());
}

struct Spoiler {
    const char* field;
    void (*spoil)(Output&);
};

template <class Reply, auto Member, auto Value>
void overwrite(Output& output) {
    if (auto* reply = std::get_if<Reply>(&output.reply)) {
        reply->*Member = Value;
    }
}

void answer_a_locate(Output& output) {
    if (std::holds_alternative<HmcLocation>(output.reply)) {
        output.reply = HmcAnswer{};
    }
}

class HmcInTheLoop : public testing::TestWithParam<Spoiler> {};

TEST_P(HmcInTheLoop, ReportsAReplyThatItCannotUse) {
    HmcBench bench("bench");
    std::string failure;
    bench.hmc.use_rtl([&](auto, auto) { return std::make_unique<FaultyRtl>(GetParam().spoil, failure); });
    bench.set_up(true);
    bench.read(3);
    EXPECT_EQ(failure, GetParam().field);
    EXPECT_EQ(bench.transfers.size(), failure.empty() ? 1 : 0);
}

INSTANTIATE_TEST_SUITE_P(
    Faults, HmcInTheLoop,
    testing::Values(Spoiler{"", [](Output&) {}},
                    Spoiler{"location.tag", overwrite<HmcLocation, &HmcLocation::tag, 1U>},
                    Spoiler{"answer.tag", answer_a_locate},
                    Spoiler{"answer.outcome", overwrite<HmcAnswer, &HmcAnswer::outcome, HmcOutcome{5}>},
                    Spoiler{"answer.data", overwrite<HmcAnswer, &HmcAnswer::outcome, HmcOutcome::Hit>},
                    Spoiler{"replies", [](Output& output) { output.reply = {}; }}));

}  // namespace
}  // namespace stormsim
