#include "tlm/hmc/hmc.h"

#include <gtest/gtest.h>

#include <deque>

#include "models/base/random.h"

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

constexpr u64 kFaulted = ~u64{0};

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
        compose<Body>(envelope.message, {.function = function}) = body;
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
    void note(const Message& reply) {
        if (is<PagesStored>(reply)) {
            replies.push_back(reply.body<PagesStored>().ok ? 1 : 0);
        } else {
            replies.push_back(reply.body<HmcData>().bytes > 0 ? reply.body<HmcData>().words[0] : kFaulted);
        }
    }

    ChipConfig config_;
    Probes probes_;
    Fabric fabric_{"fabric", config_, probes_};
    FabricPort storm_{fabric_, {}, [this](Envelope& reply) { note(reply.message); }};
    Initiator<HmcRequest> contexts_{"contexts"};
    Target<DmaRequest> host_{"host", [this](DmaRequest& transfer) {
                                 transfers.push_back(&transfer);
                                 return false;
                             }};

  public:
    Hmc hmc{"hmc", config_, fabric_};
    std::deque<DmaRequest*> transfers;
    std::vector<u64> replies;  ///< The first word of each read or kFaulted, and whether each store worked
    FunctionId function{};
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

TEST(HmcShell, AStoreSaysWhetherItWorkedAndAnyTypeCanBeForgotten) {
    constexpr hmc::Object kType = hmc::Object::ArpEntry;
    HmcBench bench("bench");
    bench.set_up(true);
    bench.send(SetObjectRange{1, 100, kType});
    bench.send(StoreHmc{.index = 100, .type = kType, .count = 1});
    bench.send(StoreHmc{.index = 0, .type = kType, .count = 9});
    bench.send(StoreHmc{.index = 0, .type = hmc::Object{200}, .count = 1});
    bench.send(StoreHmc{.index = 5, .type = kType, .count = 1, .words = {42}});
    EXPECT_EQ(bench.answer(42), 0xa050);
    bench.send(ReadHmc{5, kType, 1});
    bench.send(ForgetObjects{5, 1, kType});
    bench.send(ReadHmc{5, kType, 1});
    bench.answer(43);
    bench.read(0);
    bench.answer(44);
    EXPECT_EQ(bench.replies, (std::vector<u64>{0, 0, 0, 1, 42, 43, 44}));
    const HmcStatistics counts = bench.hmc.statistics();
    const auto all = [](const HmcObjectStatistics& of) {
        return std::tuple(of.hits, of.misses, of.host_reads);
    };
    EXPECT_EQ(all(counts.hmc_arp_entry), std::tuple(1, 1, 1));
    EXPECT_EQ(all(counts.hmc_page_address), std::tuple(0, 1, 1));
}

TEST(HmcShell, APageDescriptorIsUsedUntilItIsForgotten) {
    HmcBench bench("bench");
    bench.set_up(false);
    bench.read(0);
    bench.answer(0x1'0001);
    bench.answer(7);
    bench.send(ForgetDescriptor{0, 1});
    bench.read(8);
    EXPECT_EQ(bench.answer(8), 0x1'0040);
    bench.send(ForgetDescriptor{0, 0});
    bench.read(0);
    bench.send(ForgetDescriptor{0, 0});  // While the walk is under way
    EXPECT_EQ(bench.answer(0x2'0001), 0x9000);
    EXPECT_EQ(bench.answer(0x3'0001), 0x9000);
    EXPECT_EQ(bench.answer(9), 0x3'0000);
    EXPECT_EQ(bench.replies, (std::vector<u64>{7, 8, 9}));
    EXPECT_EQ(bench.hmc.statistics().hmc_page_address.host_reads, 6);
}

/// Function 1 lies between two whose objects are cached at both ends of their spaces, and sends garbage.
TEST(HmcShell, NoIndexRangeOrDescriptorOfAFunctionReachesAnother) {
    constexpr u32 kPages = hmc::kMostSegments * hmc::kPagesPerSegment;
    constexpr u32 kLastEntry = kPages * (hmc::kPageBytes / 8) - 1;
    constexpr u64 kOwnMemory = u64{1} << 40U;
    constexpr u64 kMarked = 0x5ec2e7;
    HmcBench bench("bench");
    const auto as_neighbours = [&](const auto& act) {
        for (const u8 function : {u8{0}, u8{2}}) {
            bench.function = FunctionId{function};
            act(0U, 0U);
            act(hmc::kMostSegments - 1, kLastEntry);
        }
    };
    as_neighbours([&](u32 segment, u32 index) {
        bench.send(SetObjectRange{0, kLastEntry + 1, hmc::Object::PageAddress});
        bench.send(SetSegment{HostAddress{0x20'0000}, segment, true, true});
        bench.read(index);
        bench.answer(kMarked);
    });

    bench.function = FunctionId{1};
    bench.replies.clear();
    Random random(1, Random::Stream::Stimulus);
    const auto near = [&](u32 edge) {
        return static_cast<u32>(std::array<u64, 4>{0, edge, 2 * u64{edge}, random.next()}[random.below(4)] +
                                random.below(3) - 1);
    };
    u32 transfers = 0;
    for (u32 step = 0; step < 4000; ++step) {
        const auto type = random.below(4) == 0 ? hmc::Object(random.below(20)) : hmc::Object::PageAddress;
        const auto count = static_cast<u8>(1 + random.below(2));
        switch (random.below(8)) {
            case 0: bench.send(SetObjectRange{near(kPages), near(kLastEntry), type}); break;
            case 1:
                bench.send(SetSegment{HostAddress{kOwnMemory}, near(hmc::kMostSegments), true, count == 1});
                break;
            case 2: bench.send(ForgetObjects{near(kLastEntry), near(kLastEntry), type}); break;
            case 3:
                bench.send(ForgetDescriptor{static_cast<u16>(near(hmc::kMostSegments)),
                                            static_cast<u16>(near(hmc::kPagesPerSegment))});
                break;
            case 4: bench.send(StoreHmc{.index = near(kLastEntry), .type = type, .count = count}); break;
            default: bench.send(ReadHmc{near(kLastEntry), type, count}); break;
        }
        for (; !bench.transfers.empty(); ++transfers) {
            ASSERT_GE(bench.answer(kOwnMemory + 1), kOwnMemory);
        }
    }
    EXPECT_GT(transfers, 50);
    EXPECT_EQ(std::ranges::count(bench.replies, kMarked), 0);

    bench.replies.clear();
    as_neighbours([&](u32 /*segment*/, u32 index) { bench.read(index); });
    EXPECT_EQ(bench.replies, std::vector<u64>(4, kMarked));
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
