#pragma once

// Drives an i40iw function with bare words. The numbers are copied from i40iw_d.h and the Linux driver, and
// not taken from our formats, so the tests check those too.

#include <gmock/gmock.h>

#include <array>
#include <deque>
#include <optional>

#include "models/hsi/i40iw/control.h"
#include "models/wire/segment.h"
#include "testbenches/system/testing/lock_step.h"
#include "testbenches/system/testing/transport.h"

namespace stormsim::raw_control {

using i40iw::cqp::Error;
using Words = std::vector<u64>;

constexpr u64 bit(u32 number) { return u64{1} << number; }
constexpr u64 bits(u64 word, u32 shift, u32 width) { return (word >> shift) & (~u64{0} >> (64 - width)); }

/// Eight words, or the 31 of a QP's context.
template <u32 Count>
struct Descriptor {
    /// Replaces a field of the word at this byte offset.
    Descriptor& put(u32 offset, u32 shift, u32 width, u64 value) {
        const u64 mask = (~u64{0} >> (64 - width)) << shift;
        words.at(offset / 8) = (words.at(offset / 8) & ~mask) | ((value << shift) & mask);
        return *this;
    }
    Descriptor& word(u32 offset, u64 value) { return put(offset, 0, 64, value); }
    Descriptor& word(u32 offset, HostAddress address) { return word(offset, raw(address)); }
    [[nodiscard]] u64 get(u32 offset, u32 shift, u32 width) const {
        return bits(words.at(offset / 8), shift, width);
    }

    std::array<u64, Count> words{};
};
using Wqe = Descriptor<8>;
using Context = Descriptor<31>;

inline Wqe command(u64 opcode, u64 header = 0) { return Wqe().word(24, header | (opcode << 32U)); }

/// A ring whose entries end in a valid bit.
struct Ring {
    HostAddress base{};
    u32 entries = 0;
    u32 words = 0;
    HostAddress shadow{};
    u32 taken = 0;
};

struct Event {
    u64 code;
    u64 qp;
    bool operator==(const Event&) const = default;
};

inline constexpr u64 kOwnMac = 0x0200000000aa;
inline constexpr u64 kPeersMac = 0x0200000000bb;
inline constexpr u64 kQueueCookie = 0x1122334455667788;
inline constexpr u32 kQps = 128;
inline constexpr u32 kPd = 7;
/// In the order of the commit buffer.
inline constexpr std::array<u64, 15> kCounts{kQps,     2 * kQps,   8,        64, 16, 0, 1024, 256 * kQps,
                                             4 * kQps, 128 * kQps, 2 * kQps, 1,  4,  8, 4096};

class Function {
  public:
    static constexpr u32 kEntries = 8;

    Function(Testbed& testbed, u8 number)
        : memory(testbed.host_memory(0)),
          id(number == 0 ? 0 : 15 + number),
          platform_(testbed.host(0)),
          window_(number * (4U << 20U)),
          ring_(memory.map(u64{kEntries} * 64)) {}

    template <class Range>
    void store(HostAddress address, const Range& words) {
        memory.store(address, {reinterpret_cast<const u8*>(words.data()), words.size() * sizeof words[0]});
    }
    template <class Range>
    HostAddress buffer_of(const Range& words) {
        const HostAddress address = memory.map(4096);
        store(address, words);
        return address;
    }
    [[nodiscard]] Words load(HostAddress address, u32 count) const {
        Words words(count);
        memory.load(address, {reinterpret_cast<u8*>(words.data()), count * sizeof(u64)});
        return words;
    }

    /// Each register has one offset for the PF, and one for a VF.
    void write(u32 physical, u32 other, u32 word) {
        platform_.write_word(window_ + (id == 0 ? physical : other), word);
    }
    u32 read(u32 physical, u32 other) { return platform_.read_bar(window_ + (id == 0 ? physical : other)); }
    void ring_head(u32 head) { write(0x8000, 0xbc00, head); }
    u32 tail() { return read(0x8080, 0xa000); }
    u32 error_codes() { return read(0x8880, 0x9c00); }

    [[nodiscard]] Wqe host_context() const {
        return Wqe().put(0, 8, 4, 2).word(8, ring_).put(16, 0, 3, 1).put(16, 32, 6, 2).word(24, kQueueCookie);
    }

    /// Returns CCQPSTATUS.
    u32 start(HostAddress context) {
        store(ring_, Words(u64{kEntries} * 8));
        posted_ = 0;
        write(0x8200, 0x9800, static_cast<u32>(raw(context) >> 32U));
        write(0x8180, 0xac00, static_cast<u32>(raw(context)));
        Testbed::sleep(100us);
        return read(0x8100, 0xb800);
    }
    u32 start(const Wqe& context) { return start(buffer_of(context.words)); }

    /// Writes a command, and returns the head that announces it.
    u32 post(Wqe wqe, bool valid = true) {
        store(ring_ + u64{posted_ % kEntries} * 64,
              wqe.put(24, 63, 1, (posted_ / kEntries % 2 == 0) == valid ? 1 : 0).words);
        return ++posted_ % kEntries;
    }

    /// Waits for CQPTAIL, and expects the CQE to agree with it.
    Error run(const Wqe& wqe, bool valid = true) {
        const u32 index = posted_ % kEntries;
        const u32 head = post(wqe, valid);
        ring_head(head);
        for (u32 tries = 0; (tail() & 0x7ffU) != head; ++tries) {
            if (tries == 1000) {
                throw std::runtime_error("the control queue hangs");
            }
            Testbed::sleep(2us * (tries + 1));
        }
        const u32 codes = (tail() >> 31U) != 0 ? error_codes() : 0;
        EXPECT_EQ(codes >> 16U, codes == 0 ? 0 : 0xffff);
        if (control_cq) {
            const Words cqe = wait(*control_cq);
            EXPECT_EQ(cqe.at(1), kQueueCookie);
            EXPECT_EQ(bits(cqe[3], 0, 46), (u64{index} << 32U) | codes);
            EXPECT_EQ(bits(cqe[3], 55, 1), codes != 0 ? 1 : 0);
            value = bits(cqe[2], 0, 32);
        }
        return static_cast<Error>(codes & 0xffffU);
    }

    /// Returns the command's value.
    u64 must(const Wqe& wqe) {
        EXPECT_EQ(run(wqe), Error::None) << "opcode " << wqe.get(24, 32, 6);
        return value;
    }

    Ring make_ring(u32 entries, u32 words) {
        return {memory.map(u64{entries} * words * 8), entries, words, memory.map(64)};
    }

    /// Empty if there is none.
    Words take(Ring& ring) {
        Words entry = load(ring.base + u64{ring.taken % ring.entries} * ring.words * 8, ring.words);
        if ((bits(entry.back(), 63, 1) != 0) != (ring.taken / ring.entries % 2 == 0)) {
            return {};
        }
        store(ring.shadow, Words{++ring.taken % ring.entries});
        return entry;
    }

    Words wait(Ring& ring) {
        Words entry = take(ring);
        for (u32 tries = 0; entry.empty() && tries < 100; ++tries) {
            Testbed::sleep(5us);
            entry = take(ring);
        }
        return entry;
    }

    std::vector<Event> events() {
        Testbed::sleep(200us);
        std::vector<Event> all;
        for (Words entry = take(aeq); !entry.empty(); entry = take(aeq)) {
            all.push_back({bits(entry[1], 34, 16), bits(entry[1], 0, 18)});
            last_event = entry;
            write(0x131180, 0xa400, 1);
        }
        return all;
    }

    static Wqe cq_command(u64 opcode, u64 number, const Ring& ring) {
        return command(opcode, number | bit(46) | bit(49))
            .word(0, ring.entries)
            .word(8, 0x1000 + number)
            .word(32, ring.base)
            .word(40, ring.shadow);
    }

    Ring create_cq(u32 number, u32 entries = 64) {
        const Ring ring = make_ring(entries, 4);
        must(cq_command(0x03, number, ring));
        return ring;
    }

    /// The PF does this for any function. Returns the buffer.
    Words commit(u64 function, const std::array<u64, 15>& counts = kCounts) {
        const HostAddress buffer = buffer_of(counts);
        must(command(0x21).word(16, function).word(32, buffer));
        return load(buffer, 15);
    }

    static Wqe set_segment(u64 function, u64 segment, u64 descriptor) {
        return command(0x1f).word(0, segment | bit(15) | bit(31)).word(8, descriptor).word(16, function);
    }
    u64 direct_segment() { return raw(memory.map(2U << 20U)) | (512U << 2U) | 3U; }

    /// Commits, and backs all but a VF's page lists.
    void give_memory(Function& to) {
        const Words granted = commit(to.id);
        to.page_lists = (granted[14] >> 32U) * 512;
        const u64 end = to.id == 0 ? to.page_lists + kCounts[14] * 8 : to.page_lists;
        for (u64 segment = 0; segment << 21U < end; ++segment) {
            const u64 descriptor = direct_segment();
            to.segments.push_back(HostAddress{descriptor & ~u64{0xfff}});
            must(set_segment(to.id, segment, descriptor));
        }
    }

    /// CQs 0 and 1, CEQ 0, the AEQ, one local address, and ARP entry 3.
    void create_queues(u64 mac = kOwnMac) {
        control_cq = make_ring(16, 4);
        must(cq_command(0x03, 0, *control_cq));
        ceq = make_ring(64, 1);
        must(command(0x16).word(16, ceq.entries).word(32, ceq.base));
        aeq = make_ring(256, 2);
        must(command(0x19).word(16, aeq.entries).word(32, aeq.base));
        cq = create_cq(1, 1024);
        must(command(0x0e, must(command(0x14))).word(32, mac));
        must(command(0x0f, 3 | bit(42) | bit(43)).word(16, kPeersMac));
    }

    /// A contiguous region whose addresses are the host's own.
    static Wqe region(u64 stag, HostAddress address, u64 bytes, u64 rights = 0x1f, u64 pd = kPd) {
        return command(0x0a, bit(43) | (rights << 48U) | bit(53) | bit(59))
            .word(0, address)
            .word(8, bytes | (pd << 48U))
            .word(16, stag)
            .word(32, address);
    }

    SparseMemory& memory;
    u64 id;
    u64 value = 0;
    u64 page_lists = 0;  ///< Their address in private memory
    std::vector<HostAddress> segments;
    std::optional<Ring> control_cq;
    Ring ceq;
    Ring aeq;
    Ring cq;
    Words last_event;

  private:
    Platform& platform_;
    u32 window_;
    HostAddress ring_;
    u32 posted_ = 0;
};

struct Heard : ParsedSegment {
    Duration time{};
    std::vector<u8> frame;

    [[nodiscard]] std::vector<u8> payload() const {
        return {frame.begin() + payload_offset, frame.begin() + payload_offset + payload_bytes};
    }
};

/// Node 0 comes up as a qed and stays idle, until a test takes its functions over. The test is its peer.
class RawControl : public testing::TestWithParam<ChipSize> {
  public:
    Function& pf() { return functions_.front(); }
    Testbed& testbed() { return *testbed_; }

    /// Waits for a moment, and returns what node 0 has sent since the last call.
    std::vector<Heard> listen(Duration time = 200us) {
        Testbed::sleep(time);
        return std::exchange(heard_, {});
    }

  protected:
    void run_bare(const Testbed::Software& software) {
        SystemConfig config;
        if (GetParam() == ChipSize::Smallest) {
            shrink(config.nodes[0].chip);
        }
        const LockStep storms;
        Testbed testbed(config, storms.cores());
        testbed_ = &testbed;
        testbed.set_tap([this](u32, Duration time, std::span<u8> frame) {
            heard_.push_back({parse_segment(frame), time, {frame.begin(), frame.end()}});
            return false;
        });
        const auto whole_test = [&] {
            functions_.emplace_back(testbed, 0);
            software();
            Testbed::sleep(1ms);
            // A connection may be left with its timer running.
            EXPECT_THAT(testbed.waiting(), testing::Each(testing::HasSubstr("timers:")));
        };
        EXPECT_EQ(testbed.run(whole_test, 600s), Testbed::Outcome::Finished);
        testbed_ = nullptr;
    }

    /// With the PF brought up.
    void run(const Testbed::Software& software) {
        run_bare([&] {
            ASSERT_EQ(pf().start(pf().host_context()), 1);
            pf().give_memory(pf());
            pf().create_queues();
            software();
        });
    }

    Function& start_vf(u8 number) {
        Function& vf = functions_.emplace_back(testbed(), number);
        EXPECT_EQ(vf.start(vf.host_context()), 1);
        return vf;
    }

    Function& bring_up_vf(u8 number) {
        Function& vf = start_vf(number);
        EXPECT_EQ(pf().must(command(0x15, number - 1U)), vf.id);
        pf().give_memory(vf);
        vf.create_queues(kOwnMac + number);
        return vf;
    }

  private:
    Testbed* testbed_ = nullptr;
    std::deque<Function> functions_;
    std::vector<Heard> heard_;
};

struct Refusal {
    const char* what;
    Wqe wqe;
    Error error;
};

inline void expect_refusals(Function& function, const std::vector<Refusal>& refusals) {
    for (const Refusal& refusal : refusals) {
        EXPECT_EQ(function.run(refusal.wqe), refusal.error) << refusal.what;
    }
}

}  // namespace stormsim::raw_control
