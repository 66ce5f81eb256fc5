#include "testbenches/system/testing/checked_memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

namespace stormsim {
namespace {

constexpr u64 kArenaBytes = 64U << 20U;
constexpr u64 kPageBytes = 4096;

}  // namespace

CheckedMemory::CheckedMemory(AddressSpace& space, u32 node)
    : space_(space),
      node_(node),
      random_(node, Random::Stream::Payload),
      base_(space.allocate(kArenaBytes)) {}

VirtualAddress CheckedMemory::allocate(u32 bytes) {
    const u64 guard = expected_.size();
    const u64 start = guard + kPageBytes - 1 - 2 * random_.below(150);
    expected_.resize(round_up(start + bytes + 1, kPageBytes));
    for (u8 *next = &expected_[guard], *end = expected_.data() + expected_.size(); next != end; next += 8) {
        const u64 word = random_.next();
        std::memcpy(next, &word, sizeof word);
    }
    space_.write(base_ + guard, std::span(expected_).subspan(guard));
    return base_ + start;
}

CheckedMemory::Data CheckedMemory::actual(const Sge& range) const {
    Data data(range.bytes);
    space_.read(base_ + offset_of(range), data);
    return data;
}

CheckedMemory::Data CheckedMemory::expected(std::span<const Sge> ranges) const {
    Data data;
    for (const Sge& range : ranges) {
        const u8* const first = expected_.data() + offset_of(range);
        data.insert(data.end(), first, first + range.bytes);
    }
    return data;
}

void CheckedMemory::expect(std::span<const Sge> ranges, std::span<const u8> data) {
    for (const Sge& range : ranges) {
        const size_t bytes = std::min<size_t>(range.bytes, data.size());
        std::copy_n(data.data(), bytes, expected_.data() + offset_of(range));
        data = data.subspan(bytes);
    }
    EXPECT_TRUE(data.empty()) << "the message does not fit";
}

void CheckedMemory::accept(std::span<const Sge> ranges) {
    for (const Sge& range : ranges) {
        expect({&range, 1}, actual(range));
    }
}

void CheckedMemory::fill(const Sge& range, u8 value) {
    space_.write(range.address, Data(range.bytes, value));
    accept({&range, 1});
}

void CheckedMemory::check() const {
    const Data data = actual({.address = base_, .bytes = static_cast<u32>(expected_.size())});
    if (data != expected_) {
        const auto offset = std::mismatch(data.begin(), data.end(), expected_.begin()).first - data.begin();
        ADD_FAILURE() << "node " << node_ << " holds a wrong byte at 0x" << std::hex << raw(base_ + offset);
    }
}

size_t CheckedMemory::offset_of(const Sge& range) const {
    if (range.bytes == 0) {
        return 0;
    }
    const u64 offset = raw(range.address) - raw(base_);
    if (offset > expected_.size() || range.bytes > expected_.size() - offset) {
        throw std::out_of_range("the test names memory that it has not allocated");
    }
    return offset;
}

}  // namespace stormsim
