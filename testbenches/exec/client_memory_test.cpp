#include "testbenches/exec/client_memory.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include "testbenches/exec/device_file.h"

namespace stormsim::exec {
namespace {

class ClientMemory : public testing::Test {
  protected:
    std::unique_ptr<ClientRange> registered(u64 first, u64 bytes, ClientRange::Use use) {
        return std::make_unique<ClientRange>(ranges_, memory_,
                                             VirtualAddress{reinterpret_cast<u64>(&own_[first])}, bytes, use);
    }

    alignas(4096) std::array<u8, 8192> own_{};
    std::shared_ptr<const File> memory_ = std::make_shared<const File>("/proc/self/mem", O_RDWR);
    SparseMemory bus_;
    ClientRanges ranges_{bus_, 4096};
};

TEST_F(ClientMemory, TheBusReachesOnlyWhatIsRegisteredAndOnlyMeanwhile) {
    auto range = registered(100, 5000, {.writable = true, .flag_from_end = 2});
    const HostAddress start = range->bus_address();
    std::vector<u8> bytes{1, 2, 3, 4};
    EXPECT_TRUE(bus_.write(start + 4996, bytes));
    EXPECT_THAT(std::span(own_).subspan(5095, 6), testing::ElementsAre(0, 1, 2, 3, 4, 0));
    for (const HostAddress outside : {HostAddress{raw(start) - 1}, start + 4997}) {
        EXPECT_FALSE(bus_.write(outside, bytes));
        EXPECT_FALSE(bus_.read(outside, bytes));
    }
    const auto read_only = registered(0, 8, {});
    EXPECT_FALSE(bus_.write(read_only->bus_address(), bytes));
    range.reset();
    EXPECT_FALSE(bus_.read(start, bytes));
    EXPECT_EQ(std::ranges::count(own_, 0), own_.size() - 4);
    EXPECT_THROW(ClientRange(ranges_, memory_, VirtualAddress{8}, 8, {}), CommandError);
}

TEST_F(ClientMemory, ARecorderSeesTheProgramsStoresAndNotTheChips) {
    std::vector<HostAddress> stores;
    bus_.watch_stores([&](HostAddress address, std::span<const u8> /*bytes*/) { stores.push_back(address); });
    const auto range = registered(0, 8192, {.writable = true});
    own_[200] = 9;
    std::vector<u8> byte{5};
    ASSERT_TRUE(bus_.write(range->bus_address() + 4000, byte));
    ranges_.catch_up();
    EXPECT_THAT(stores, testing::ElementsAre(range->bus_address() + 192));
    ASSERT_TRUE(bus_.read(range->bus_address() + 200, byte));
    EXPECT_EQ(byte[0], 9);
}

TEST_F(ClientMemory, TheDriversStoreReachesTheProgramTheChipAndTheRecorder) {
    std::vector<HostAddress> stores;
    bus_.watch_stores([&](HostAddress address, std::span<const u8> /*bytes*/) { stores.push_back(address); });
    const auto range = registered(0, 8192, {.writable = true, .has_valid_bits = true});
    const HostAddress place = range->bus_address() + 24;
    std::vector<u8> byte{7};
    bus_.store(place, byte);
    EXPECT_EQ(own_[24], 7);
    byte = {0};
    ASSERT_TRUE(bus_.read(place, byte));
    EXPECT_EQ(byte[0], 7);
    ranges_.catch_up();
    EXPECT_THAT(stores, testing::ElementsAre(place));
}

}  // namespace
}  // namespace stormsim::exec
