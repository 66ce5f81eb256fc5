// Expected values are those of pcie-bench/pcie-model.

#include "models/pcie/tlp.h"

#include <gtest/gtest.h>

#include <array>

namespace stormsim {
namespace {

/// In Gb/s, per direction.
struct Bandwidth {
    double write;
    double read;
    double both;
};

void expect_bandwidth(const TlpArithmetic& link, u32 bytes, Bandwidth expected) {
    SCOPED_TRACE(bytes);
    const auto gbps = [&](Duration time) { return bytes * 8 / in_nanoseconds(time); };
    // The table has two decimals, and a time is rounded to a picosecond.
    constexpr double kTolerance = 0.015;
    EXPECT_NEAR(gbps(link.write_time(bytes)), expected.write, kTolerance);
    EXPECT_NEAR(gbps(link.completion_time(bytes)), expected.read, kTolerance);
    EXPECT_NEAR(gbps(link.write_time(bytes) + link.request_time(bytes)), expected.both, kTolerance);
}

TEST(TlpArithmetic, ReproducesThePublishedBandwidths) {
    struct Row {
        u32 bytes;
        Bandwidth gen2_x8, gen3_x8, gen3_x16;
    };
    const std::initializer_list<Row> rows{
        {8, {7.17, 8.19, 4.10}, {14.47, 16.54, 8.27}, {28.43, 32.49, 16.24}},
        {64, {20.86, 21.85, 16.39}, {42.10, 44.10, 33.08}, {82.69, 86.63, 64.97}},
        {128, {24.15, 24.80, 20.86}, {48.75, 50.06, 42.10}, {95.75, 98.34, 82.69}},
        {256, {26.22, 26.60, 24.15}, {52.92, 53.69, 48.75}, {103.95, 105.46, 95.75}},
        {257, {24.16, 24.81, 22.40}, {48.78, 50.09, 45.22}, {95.81, 98.39, 88.82}},
        {512, {26.22, 26.60, 25.14}, {52.92, 53.69, 50.75}, {103.95, 105.46, 99.68}},
        {1024, {26.22, 26.60, 25.14}, {52.92, 53.69, 50.75}, {103.95, 105.46, 99.68}},
        {1500, {26.16, 26.55, 25.07}, {52.81, 53.60, 50.60}, {103.74, 105.28, 99.39}},
        {4096, {26.22, 26.60, 25.14}, {52.92, 53.69, 50.75}, {103.95, 105.46, 99.68}},
    };
    for (const Row& row : rows) {
        expect_bandwidth({2, 8, 256_B, 512_B}, row.bytes, row.gen2_x8);
        expect_bandwidth({3, 8, 256_B, 512_B}, row.bytes, row.gen3_x8);
        expect_bandwidth({3, 16, 256_B, 512_B}, row.bytes, row.gen3_x16);
    }
}

TEST(TlpArithmetic, ReproducesThePublishedRates) {
    const auto gbps = [](u32 gen, u32 lanes) {
        return static_cast<double>(TlpArithmetic(gen, lanes, 256_B, 512_B).tlp_rate().count()) / 1e9;
    };
    EXPECT_NEAR(gbps(1, 8), 16 * (1 - 16.0 / 107 - 4.0 / 1538), 1e-6);
    EXPECT_NEAR(gbps(2, 8), 28.68, 0.005);
    EXPECT_NEAR(gbps(3, 8), 57.88, 0.005);
    EXPECT_NEAR(gbps(3, 16), 113.70, 0.005);
    EXPECT_NEAR(gbps(4, 16), 2 * gbps(3, 16), 1e-6);
    EXPECT_NEAR(gbps(5, 16), 4 * gbps(3, 16), 1e-6);
}

TEST(TlpArithmetic, AckIntervalsAreThoseOfTheSpecification) {
    // Generation 1. Rows are 1 to 32 lanes, and columns an MPS of 128 to 4096 bytes.
    constexpr std::array<std::array<u32, 6>, 6> kIntervals{{
        {237, 416, 559, 1071, 2095, 4143},
        {128, 217, 289, 545, 1057, 2081},
        {73, 118, 154, 282, 538, 1050},
        {67, 107, 86, 150, 278, 534},
        {48, 72, 86, 150, 278, 534},
        {33, 45, 52, 84, 148, 276},
    }};
    for (const auto& [gen, longer] : {std::pair{1U, 0U}, {2, 51}, {3, 96}, {4, 96}, {5, 96}}) {
        for (u32 row = 0; row < kIntervals.size(); ++row) {
            for (u32 column = 0; column < kIntervals[row].size(); ++column) {
                EXPECT_EQ(ack_interval(gen, 1U << row, Bytes(128U << column)),
                          kIntervals[row][column] + longer);
            }
        }
    }
}

TEST(TlpArithmetic, CountsFromNothingToTheLargestDma) {
    const TlpArithmetic link(1, 1, 128_B, 512_B);
    EXPECT_EQ(link.write_time(0), 0ns);
    EXPECT_EQ(link.write_tlps(128), 1);
    EXPECT_EQ(link.write_tlps(129), 2);
    EXPECT_EQ(link.read_requests(513), 2);
    EXPECT_EQ(link.completions(513), 5);
    EXPECT_EQ(TlpArithmetic(1, 1, 512_B, 128_B).completions(512), 4);
    EXPECT_EQ(link.write_tlps(0xffffffff), 1U << 25U);
    EXPECT_NEAR(in_seconds(link.write_time(0xffffffff)),
                0x1p32 * 8 * 152 / 128 / static_cast<double>(link.tlp_rate().count()), 1e-6);
}

}  // namespace
}  // namespace stormsim
