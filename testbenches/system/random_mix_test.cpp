// A seeded mix of everything, in both directions, against the plain copy of memory.

#include "testbenches/system/testing/transport.h"

namespace stormsim {
namespace {

constexpr u32 kConnections = 4;
constexpr u32 kBatch = 12;
constexpr u32 kLargestBytes = 12'000;

/// Makes the batches of one end. Its Writes and Reads overlap in one remote window, so their order shows.
class Mix {
  public:
    using Regions = std::array<Sge, 2>;

    Mix(Random& random, Regions sources, Regions read_sinks, Regions receive_sinks, Sge window)
        : random_(random),
          sources_(sources),
          read_sinks_(read_sinks),
          receive_sinks_(receive_sinks),
          window_(window) {}

    Works next_batch() {
        Works works(1 + below(kBatch));
        bool reading = false;
        u32 slot = 0;
        for (Work& work : works) {
            work = next_work(slot++ * kLargestBytes);
            // Without a fence, a Read may return what a later Write stores.
            work.fence = (reading && work.operation == Operation::Write) || below(8) == 0;
            reading = work.operation == Operation::Read || (reading && !work.fence);
        }
        works.back().signalled = true;
        return works;
    }

  private:
    u32 below(u32 bound) { return static_cast<u32>(random_.below(bound)); }

    Work next_work(u32 slot) {
        constexpr std::array kBounds{4U, kMostInlineBytes + 1, 3 * kMtu, kLargestBytes};
        const u32 bytes = below(5) == 0 ? below(4) * kMtu : below(kBounds.at(below(kBounds.size())));
        Work work{.operation = kOperations.at(below(3)), .signalled = below(3) != 0};
        const bool read = work.operation == Operation::Read;
        work.local = split(read ? read_sinks_ : sources_, slot, bytes);
        work.inline_data = !read && bytes <= kMostInlineBytes && below(2) == 0;
        if (work.operation == Operation::Send) {
            work.remote = split(receive_sinks_, slot, bytes + below(2) * below(kLargestBytes - bytes));
        } else {
            work.remote = {part(window_, below(window_.bytes - bytes), bytes)};
        }
        return work;
    }

    /// One to four SGEs under either key, some of them empty.
    std::vector<Sge> split(const Regions& regions, u32 offset, u32 bytes) {
        std::vector<Sge> sges;
        for (u32 left = 1 + below(kMostSges); left > 0; --left) {
            const u32 piece = left == 1 ? bytes : std::min(below(4), 1U) * below(bytes + 1);
            sges.push_back(part(regions.at(below(2)), offset, piece));
            offset += piece;
            bytes -= piece;
        }
        return sges;
    }

    Random& random_;
    Regions sources_;
    Regions read_sinks_;
    Regions receive_sinks_;
    Sge window_;
};

class RandomMix : public Transport {
  protected:
    void run_mix(double loss) {
        // `--gtest_shuffle --gtest_random_seed=N` tries another mix.
        config.seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1;
        config.link.loss = loss;
        config.roce.first_psn = kPsnMask - 100;
        config.roce.rnr_timer = 4;
        Random random(config.seed, Random::Stream::Test, static_cast<u64>(1000 * loss));
        run([&] {
            for (u32 index = 0; index < kConnections; ++index) {
                End& end = connect([&](auto& settings) {
                    settings.ack_interval = static_cast<u16>(1 + random.below(8));
                    settings.outbound_read_limit = settings.inbound_read_limit =
                        static_cast<u8>(1 + 3 * index);
                });
                add_flow(end, random);
                add_flow(*end.peer, random);
            }
            for (u32 round = 0; round < 8 && !HasFailure(); ++round) {
                SCOPED_TRACE(round);
                run_round(random);
            }
            EXPECT_EQ(testbed().frames_lost_on_link() > 0, loss > 0);
        });
    }

  private:
    struct Flow {
        End& end;
        Mix mix;
        Works works;
    };

    void add_flow(End& end, Random& random) {
        const auto regions = [&](u32 node) {
            return Mix::Regions{region(node, kBatch * kLargestBytes), region(node, kBatch * kLargestBytes)};
        };
        const u32 peer = end.peer->node;
        flows_.push_back({end, Mix{random, regions(end.node), regions(end.node), regions(peer),
                                   region(peer, 2 * kLargestBytes)}});
    }

    void post_receives(Flow& flow) {
        for (const Work& each : flow.works) {
            if (each.operation == Operation::Send) {
                post_receive(*flow.end.peer, each.remote);
            }
        }
    }

    void run_round(Random& random) {
        wire.reset();
        Flow& late = flows_[random.below(flows_.size())];
        for (Flow& flow : flows_) {
            flow.works = flow.mix.next_batch();
            if (&flow != &late) {
                post_receives(flow);
            }
        }
        for (u32 index = 0; index < kBatch; ++index) {
            for (Flow& flow : flows_) {
                if (index < flow.works.size()) {
                    post(flow.end, {flow.works[index]});
                }
            }
            Testbed::sleep(random.below(2) * random.below(20) * 1us);
        }
        post_receives(late);
        for (Flow& flow : flows_) {
            expect_success(flow.end, flow.works);
            expect_moved(flow.end, flow.works);
        }
        Testbed::sleep(kSettleTime);
        check_memory();
    }

    std::vector<Flow> flows_;
};

TEST_P(RandomMix, OnACleanLink) { run_mix(0); }
TEST_P(RandomMix, WithSomeLoss) { run_mix(0.01); }
TEST_P(RandomMix, WithHeavyLoss) { run_mix(0.08); }

INSTANTIATE_TEST_SUITE_P(, RandomMix, testing::ValuesIn(kChipSizes), testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim
