// Sizes, their files and their places in the buffers.

#include "testbenches/workload/message_plan.h"

#include <gmock/gmock.h>

#include <deque>
#include <fstream>

#include "models/base/input_error.h"

namespace stormsim {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(SizeDistribution, InterpolatesBetweenPoints) {
    const SizeDistribution sizes = SizeDistribution::parse("0 0\n100 50\n1100 100\n", "f");
    EXPECT_EQ(sizes.quantile(0), 1);
    EXPECT_EQ(SizeDistribution::parse("0 10\n100 100", "f").quantile(0.05), 0);
    EXPECT_EQ(sizes.quantile(0.25), 50);
    EXPECT_EQ(sizes.quantile(0.75), 600);
    EXPECT_EQ(sizes.mean(), 325);
    double sum = 0;
    for (u64 message = 0; message < 100'000; ++message) {
        sum += sizes.size_of(1, message);
    }
    EXPECT_NEAR(sum / 100'000, 325, 4);
}

TEST(SizeDistribution, FirstPointAndRepeatedSizesAreSteps) {
    const SizeDistribution sizes = SizeDistribution::parse("64 0.5\n4096 0.5\n4096 1", "f");
    EXPECT_EQ(sizes.quantile(0.499), 64);
    EXPECT_EQ(sizes.quantile(0.5), 4096);
    EXPECT_TRUE(SizeDistribution::parse("64 100", "f").is_fixed());
}

TEST(SizeDistribution, ReadsFilesAsPeopleSaveThem) {
    for (const char* text :
         {"\xef\xbb\xbf"
          "0 0\r\n100 50\r\n1100 100\r\n",
          "0\t0\r100\t.5\r1100\t1.0", "# size, share\n\n0,0\n 100, 50 # half\n1.1e3,100\n\n",
          "0 0\n100 0.5\n1100 0.9999999999999999"}) {
        EXPECT_NEAR(SizeDistribution::parse(text, "f").mean(), 325, 1e-6) << text;
    }
}

TEST(SizeDistribution, ErrorNamesFileLineAndCause) {
    const std::pair<std::string, const char*> cases[] = {{"", "f: the size distribution has no points"},
                                                         {"0 0\r\n\r\n10 50 3", "f:3: expected two numbers"},
                                                         {"0 0\n10 0,5\n20 1", "f:2: expected two numbers"},
                                                         {"size cdf", "f:1: \"size\" is not"},
                                                         {"64KiB 1", "f:1: \"64KiB\" is not"},
                                                         {"1 nan", "f:1: \"nan\" is not"},
                                                         {"-1 1", "f:1: \"-1\" is not"},
                                                         {"10 0\n5 1", "f:2: the size is below"},
                                                         {"1 50\n2 40\n3 100", "f:2: the share is below"},
                                                         {"1 0\n2 99\n# end", "f:2: the last share is 99"},
                                                         {"2e9 1", "f:1: the size is above"},
                                                         {"\xff\xfe", "UTF-16"}};
    for (const auto& bad : cases) {
        EXPECT_THAT([&] { SizeDistribution::parse(bad.first, "f"); },
                    ThrowsMessage<InputError>(HasSubstr(bad.second)));
    }
    EXPECT_THAT([] { SizeDistribution::read("absent.txt"); },
                ThrowsMessage<InputError>(HasSubstr("absent.txt: cannot read the file: No such")));
    EXPECT_THAT([] { SizeDistribution::read(STORMSIM_SOURCE_DIR); },
                ThrowsMessage<InputError>(HasSubstr("Is a directory")));
    EXPECT_THAT([] { SizeDistribution::read("/dev/zero"); },
                ThrowsMessage<InputError>(HasSubstr("limit of 4MiB")));
}

TEST(SizeDistribution, PublishedFilesHaveTheirKnownMediansAndMeans) {
    const std::filesystem::path folder = STORMSIM_SHARED_DIR "/data/workloads";
    if (!exists(folder)) {
        GTEST_SKIP() << folder << " is missing";
    }
    const std::tuple<const char*, double, double> files[] = {
        {"WebSearch_distribution.txt", 73'077, 1'711'250},
        {"FbHdp_distribution.txt", 700, 120'420.75},
        {"GoogleRPC2008.txt", 257, 2'891.62}};
    for (const auto& [name, median, mean] : files) {
        const SizeDistribution sizes = SizeDistribution::read(folder / name);
        EXPECT_NEAR(sizes.quantile(0.5), median, 1) << name;
        EXPECT_NEAR(sizes.mean(), mean, 0.01) << name;
    }
}

TEST(MessagePlan, MessagesInFlightNeverOverlap) {
    const std::string file = testing::TempDir() + "message_plan_sizes.txt";
    std::ofstream(file) << "0 10\n100 60\n5000 95\n300000 100\n";
    for (u32 seed = 0; seed < 40; ++seed) {
        const WorkloadConfig config{.size = Bytes(seed * 300),
                                    .size_cdf = seed % 4 == 0 ? "" : file,
                                    .qps = 1 + seed % 3,
                                    .depth = 1 + seed % 7,
                                    .messages = 10 + seed * 13};
        const MessagePlan plan(config, seed);
        u64 bytes = 0;
        u64 warmup_bytes = 0;
        u64 messages = 0;
        u64 end_of_previous_qp = 0;
        for (u32 qp = 0; qp < config.qps; ++qp) {
            std::deque<MessagePlan::Message> flying;
            u64 end = end_of_previous_qp;
            for (MessagePlan::Cursor cursor; cursor.passed < plan.quota(qp); ++messages) {
                const MessagePlan::Message message = plan.next(qp, cursor);
                if (flying.size() == config.depth) {
                    flying.pop_front();
                }
                for (const MessagePlan::Message& other : flying) {
                    ASSERT_TRUE(other.destination + other.bytes <= message.destination ||
                                message.destination + message.bytes <= other.destination);
                }
                ASSERT_GE(message.destination, end_of_previous_qp);
                ASSERT_LE(message.source + message.bytes, plan.source_bytes());
                flying.push_back(message);
                end = std::max(end, message.destination + message.bytes);
                bytes += message.bytes;
                warmup_bytes += message.index < plan.warmup() ? message.bytes : 0;
            }
            end_of_previous_qp = end;
        }
        EXPECT_LE(end_of_previous_qp, plan.destination_bytes());
        EXPECT_EQ(messages, config.messages);
        EXPECT_EQ(bytes, plan.total_bytes());
        EXPECT_EQ(warmup_bytes, plan.warmup_bytes());
    }
}

TEST(MessagePlan, DefaultsFollowTheNumberOfQps) {
    EXPECT_EQ(MessagePlan({}, 1).messages(), 1000);
    EXPECT_EQ(MessagePlan({}, 1).warmup(), 100);
    EXPECT_EQ(MessagePlan({.qps = 500}, 1).messages(), 4000);
    EXPECT_EQ(MessagePlan({.qps = 500}, 1).warmup(), 500);
    EXPECT_EQ(MessagePlan({.messages = 1}, 1).warmup(), 0);
}

TEST(MessagePlan, RefusesWhatIsInconsistentOrBeyondALimit) {
    const std::pair<WorkloadConfig, const char*> cases[] = {
        {{.messages = 5, .warmup = 5}, "workload.warmup"},
        {{.signal_interval = 17}, "workload.signal_interval"},
        {{.cqs = 2}, "workload.cqs"},
        {{.qps = 32768, .depth = 129}, "workload.qps x workload.depth"},
        {{.op = Operation::Send, .qps = 32768, .receive_depth = 257}, "workload.receive_depth"},
        {{.size = 1_GiB, .depth = 65}, "65.0 GiB of registered memory"},
        {{.size = 1_GiB, .qps = 9, .depth = 1}, "9.0 GiB would await checking"},
        {{.size = 1_GiB, .messages = 1'000'000'000'000}, "2^60"}};
    for (const auto& bad : cases) {
        EXPECT_THAT([&] { MessagePlan(bad.first, 1); }, ThrowsMessage<InputError>(HasSubstr(bad.second)));
    }
}

}  // namespace
}  // namespace stormsim
