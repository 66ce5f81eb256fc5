#include "rtl_bridge/search/image_scout.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

#include "models/context/catalogue.h"

namespace stormsim {
namespace {

constexpr u32 kMostInstructions = 3000;
constexpr u32 kLongestStride = 64;

constexpr u32 field(u32 word, u32 high, u32 low) { return word >> low & ((2U << (high - low)) - 1); }
constexpr u32 sign_from(u32 word, u32 bit) { return (0 - (word >> 31U)) << bit; }
constexpr bool is_less(u32 left, u32 right) { return static_cast<i32>(left) < static_cast<i32>(right); }

constexpr u32 branch_offset(u32 word) {
    return sign_from(word, 12) | field(word, 7, 7) << 11U | field(word, 30, 25) << 5U |
           field(word, 11, 8) << 1U;
}
constexpr u32 jump_offset(u32 word) {
    return sign_from(word, 20) | field(word, 19, 12) << 12U | field(word, 20, 20) << 11U |
           field(word, 30, 21) << 1U;
}
constexpr u32 index_of(u32 pc) { return (pc - storm_abi::kImageBase) / 4; }

/// clz, ctz, cpop, sext.b or sext.h, by the instruction's rs2 field.
u32 unary(u32 which, u32 value) {
    switch (which) {
        case 0: return static_cast<u32>(std::countl_zero(value));
        case 1: return static_cast<u32>(std::countr_zero(value));
        case 2: return static_cast<u32>(std::popcount(value));
        case 4: return static_cast<u32>(static_cast<i32>(value << 24U) >> 24U);
        default: return static_cast<u32>(static_cast<i32>(value << 16U) >> 16U);
    }
}

}  // namespace

ImageScout::ImageScout(std::span<const u32> image)
    : image_(image.begin(), image.end()), walks_(image.size()) {}

bool ImageScout::compare(u32 pc, u32 left, u32 right, bool result) {
    const u32 distance = left == right ? 0 : left + 1 == right ? 1 : left == right + 1 ? 2 : 3;
    report_->features.push_back(index_of(pc) * 8 + distance * 2 + (result ? 1 : 0));
    report_->comparisons.push_back({left, right});
    report_->path = (report_->path + pc + (result ? 1 : 0)) * 0x9e3779b97f4a7c15U;
    return result;
}

u32 ImageScout::compute(u32 pc, u32 word, u32 left, u32 right) {
    const u32 funct3 = field(word, 14, 12);
    const bool is_immediate = field(word, 5, 5) == 0;
    const u32 funct7 = is_immediate && funct3 % 4 != 1 ? 0 : field(word, 31, 25);
    switch (funct7 << 4U | funct3) {
        case 0x000: return left + right;
        case 0x200: return left - right;
        case 0x001: return left << right % 32;
        case 0x002: return compare(pc, left, right, is_less(left, right)) ? 1 : 0;
        case 0x003: return compare(pc, left, right, left < right) ? 1 : 0;
        case 0x004: return left ^ right;
        case 0x005: return left >> right % 32;
        case 0x205: return static_cast<i32>(left) >> right % 32;
        case 0x006: return left | right;
        case 0x007: return left & right;
        case 0x010: return left * right;
        case 0x013: return static_cast<u32>(u64{left} * right >> 32U);
        case 0x015: return left / right;
        case 0x017: return left % right;
        case 0x102:
        case 0x104:
        case 0x106: return (left << funct3 / 2) + right;
        case 0x204: return ~(left ^ right);
        case 0x206: return left | ~right;
        case 0x207: return left & ~right;
        case 0x054: return compare(pc, left, right, is_less(left, right)) ? left : right;
        case 0x055: return compare(pc, left, right, left < right) ? left : right;
        case 0x056: return compare(pc, left, right, is_less(left, right)) ? right : left;
        case 0x057: return compare(pc, left, right, left < right) ? right : left;
        case 0x044: return left & 0xffffU;
        case 0x305: return std::rotr(left, static_cast<int>(right % 32));
        case 0x301:
            return is_immediate ? unary(field(word, 24, 20), left)
                                : std::rotl(left, static_cast<int>(right % 32));
        case 0x345: return __builtin_bswap32(left);
        default:
            throw std::logic_error("the search does not know the instruction at word " +
                                   std::to_string(index_of(pc)) + " of the image");
    }
}

u8* ImageScout::locate(u32 pc, u32 address, u32 bytes, bool stores) {
    using storm_abi::kRegionBytes;
    u32 offset = address % kRegionBytes;
    const auto within = [&](u8* start, std::size_t size) {
        return offset + bytes <= size ? start + offset : nullptr;
    };
    if (address % bytes != 0) {
        return nullptr;
    }
    switch (address - offset) {
        case storm_abi::kImageBase:
            return stores ? nullptr : within(reinterpret_cast<u8*>(image_.data()), 4 * image_.size());
        case storm_abi::kStackBase: return within(stack_.data(), stack_.size());
        case storm_abi::kOutboxBase:
            if (offset + bytes <= kOutboxBytes && stores) {
                std::fill_n(written_.begin() + offset, bytes, true);
            }
            return offset < kOutboxBytes && written_[offset] ? outbox_.data() + offset : nullptr;
        case storm_abi::kMessageBase:
            if (stores || offset + bytes > shape_->header.bytes) {
                return nullptr;
            }
            break;
        case storm_abi::kSectionBase:
            if (offset + bytes > shape_->section_bytes) {
                return nullptr;
            }
            offset += kSectionOffset;
            break;
        default: return nullptr;
    }
    Walk& walk = walks_[index_of(pc)];
    if (walk.run != runs_ || offset - walk.offset > kLongestStride) {
        walk = {runs_, offset, shape_->array_at[offset]};
    }
    walk.offset = offset;
    if (!stores) {
        report_->reads.push_back({static_cast<u16>(offset), static_cast<u16>(bytes)});
    }
    return walk.array == 0 || walk.array == shape_->array_at[offset] ? &memory_.bytes[offset] : nullptr;
}

bool ImageScout::load(u32 pc, u32 word, u32 address, u32& value) {
    const u32 bytes = 1U << field(word, 13, 12);
    if (address == storm_abi::kStartRegister) {
        value = raw(shape_->storm);
        return true;
    }
    const u8* place = locate(pc, address, bytes, false);
    if (place == nullptr) {
        return false;
    }
    value = 0;
    for (u32 byte = 0; byte < bytes; ++byte) {
        value |= u32{place[byte]} << (8 * byte);
    }
    if (const u32 spare = 32 - 8 * bytes; field(word, 14, 14) == 0) {
        value = static_cast<i32>(value << spare) >> spare;
    }
    return true;
}

bool ImageScout::store(u32 pc, u32 word, u32 address, u32 value) {
    const u32 bytes = 1U << field(word, 13, 12);
    u8* place = locate(pc, address, bytes, true);
    if (place == nullptr) {
        return false;
    }
    for (u32 byte = 0; byte < bytes; ++byte) {
        place[byte] = static_cast<u8>(value >> (8 * byte));
    }
    for (u32 byte = 0; byte < bytes && address - storm_abi::kSectionBase < kMostSectionBytes; ++byte) {
        if (const u8 number = shape_->limit_at[place + byte - memory_.bytes.data()]; number != 0) {
            const FieldLimit& limit = shape_->limits[number - 1];
            if (memory_.get(limit.offset, limit.bytes) > limit.most) {
                return false;
            }
        }
    }
    return true;
}

bool ImageScout::outbox_is_sound(u32 used) const {
    u32 at = 0;
    while (at < used && used <= kOutboxBytes) {
        MessageHeader header;
        std::memcpy(&header, &outbox_[at], sizeof header);
        if (header.bytes < sizeof header || raw(header.kind) >= message_layouts().size() ||
            header.bytes > sizeof header + message_layouts()[raw(header.kind)].bytes ||
            header.bytes % 4 != 0 || at + header.bytes > used ||
            std::count(&written_[at], &written_[at] + header.bytes, true) != header.bytes) {
            return false;
        }
        at += round_up<u32>(header.bytes, kBeatBytes);
    }
    return at == used;
}

bool ImageScout::run(const HandlerShape& shape, const HandlerInput& input, ScoutReport& report) {
    ++runs_;
    shape_ = &shape;
    report_ = &report;
    report.reads.clear();
    report.comparisons.clear();
    report.features.clear();
    report.path = 0;
    memory_ = input;
    written_.fill(false);
    std::array<u32, 32> registers{};
    u32 next = storm_abi::kImageBase;
    for (u32 count = 0; count < kMostInstructions && index_of(next) < image_.size(); ++count) {
        const u32 pc = std::exchange(next, next + 4);
        const u32 word = image_[index_of(pc)];
        registers[0] = 0;
        const u32 left = registers[field(word, 19, 15)];
        const u32 right = registers[field(word, 24, 20)];
        const u32 immediate = sign_from(word, 11) | field(word, 30, 20);
        u32& result = registers[field(word, 11, 7)];
        switch (field(word, 6, 0)) {
            case 0x37: result = word & ~0xfffU; break;
            case 0x17: result = pc + (word & ~0xfffU); break;
            case 0x13: result = compute(pc, word, left, immediate); break;
            case 0x33:
                // RISC-V defines a division by zero, but C++ does not.
                if (field(word, 31, 25) == 1 && field(word, 14, 14) == 1 && right == 0) {
                    return false;
                }
                result = compute(pc, word, left, right);
                break;
            case 0x6f: result = std::exchange(next, pc + jump_offset(word)); break;
            case 0x67:
                result = std::exchange(next, left + immediate);
                report.features.push_back(index_of(next) % (kFeatures / 8) * 8);
                break;
            case 0x63: {
                const bool holds = field(word, 14, 14) == 0   ? left == right
                                   : field(word, 13, 13) != 0 ? left < right
                                                              : is_less(left, right);
                next = compare(pc, left, right, holds) != (field(word, 12, 12) != 0)
                           ? pc + branch_offset(word)
                           : next;
                break;
            }
            case 0x03:
                if (!load(pc, word, left + immediate, result)) {
                    return false;
                }
                break;
            case 0x23: {
                const u32 address = left + ((immediate & ~31U) | field(word, 11, 7));
                if (address == storm_abi::kFinishRegister) {
                    return outbox_is_sound(right);
                }
                if (!store(pc, word, address, right)) {
                    return false;
                }
                break;
            }
            default: return false;
        }
    }
    return false;
}

}  // namespace stormsim
