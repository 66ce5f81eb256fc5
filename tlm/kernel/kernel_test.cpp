#include <gmock/gmock.h>
#include <sysc/kernel/sc_spawn.h>
#include <tlm_utils/passthrough_target_socket.h>

#include <array>
#include <random>

#include "tlm/kernel/base_initiator.h"

namespace stormsim {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(Tournament, AgreesWithASearchAtAnyScaleOfTime) {
    std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
    Tournament tournament;
    std::vector<Duration> times;
    Duration present{};
    for (u32 step = 0; step < 20000; ++step) {
        if (step % 40 == 0) {
            ASSERT_EQ(tournament.add(), times.size());
            times.push_back(Tournament::kNever);
        }
        const std::size_t number = random() % times.size();
        const Duration ahead(static_cast<i64>(random() % 3) << (step < 10000 ? 0 : 54 + (random() % 4)));
        times[number] = tournament.time_of(number) = random() % 4 == 0 ? Tournament::kNever : present + ahead;
        tournament.replay(number);

        const auto expected = std::ranges::min_element(times);
        ASSERT_EQ(tournament.earliest().time, *expected) << step;
        if (*expected != Tournament::kNever) {
            const std::size_t first = expected - times.begin();
            ASSERT_EQ(tournament.earliest().number, first) << step;
            if (random() % 2 == 0 && *expected < Duration::max() / 2) {
                tournament.advance_to(present = *expected);
                *expected = tournament.time_of(first) = Tournament::kNever;
                tournament.replay(first);
            }
        }
    }
    EXPECT_GT(present, 3600s) << "far enough for the keys to have been rebased";
}

/// An alarm that rings every 10 ns, and wakes a thread for 35 ns. The thread also wakes by itself at 70 ns.
struct Ticking {
    Ticking() {
        sc_core::sc_spawn([this] {
            alarm.ring_at(10ns);
            sc_core::wait(woken);
            seen.emplace_back(now(), ticks);
            wait_until(std::max<Duration>(now(), 70ns));
            seen.emplace_back(now(), ticks);
        });
    }

    void tick() {
        if (++ticks == 1) {
            Timetable::get().notify_at(woken, 35ns);
        }
        alarm.ring_at(now() + 10ns);
    }

    u32 ticks = 0;
    std::vector<std::pair<Duration, u32>> seen;
    sc_core::sc_event woken;
    Alarm alarm{"alarm", [this] { tick(); }};
};

TEST(Timetable, TakesATurnOfTheKernelForEachAlarmUnlessItMayRunAhead) {
    const Ticking ticking;
    sc_core::sc_start(to_sc_time(1005ns));
    EXPECT_THAT(ticking.seen, ElementsAre(Pair(35ns, 3), Pair(70ns, 7)));
    EXPECT_EQ(ticking.ticks, 100);
    EXPECT_GE(sc_core::sc_delta_count(), 100);
}

TEST(Timetable, RunningAheadChangesNothingThatAThreadSees) {
    const Ticking ticking;
    Timetable::get().run_ahead_until(1005ns);
    sc_core::sc_start(to_sc_time(1005ns));
    EXPECT_THAT(ticking.seen, ElementsAre(Pair(35ns, 3), Pair(70ns, 7)));
    EXPECT_EQ(ticking.ticks, 100);
    EXPECT_LE(sc_core::sc_delta_count(), 8);
}

TEST(Timetable, WithLooseTimingAThreadIsLateByAQuantumAtMost) {
    const Ticking ticking;
    Timetable::get().use({.mode = TimingMode::Loose, .quantum = 45ns});
    sc_core::sc_start(to_sc_time(200ns));
    EXPECT_THAT(ticking.seen, ElementsAre(Pair(50ns, 5), Pair(100ns, 10)));
}

TEST(Timetable, RefusesChipsThatDisagree) {
    Timetable::get().use({});
    Timetable::get().use({.quantum = 1us});
    EXPECT_THROW(Timetable::get().use({.mode = TimingMode::Loose}), std::invalid_argument);
}

/// A loosely timed memory. It grants DMI to its first half, and waits inside a read of its last byte.
class LooseMemory : public sc_core::sc_module {
  public:
    tlm_utils::passthrough_target_socket<LooseMemory> socket{"socket"};
    std::array<u8, 64> bytes{};
    u32 calls = 0;

    explicit LooseMemory(const sc_core::sc_module_name& name) : sc_module(name) {
        socket.register_b_transport(this, &LooseMemory::transport);
        socket.register_get_direct_mem_ptr(this, &LooseMemory::grant);
    }

  private:
    void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
        ++calls;
        u8& place = bytes.at(payload.get_address());
        payload.is_write() ? place = *payload.get_data_ptr() : *payload.get_data_ptr() = place;
        delay += to_sc_time(20ns);
        if (&place == &bytes.back()) {
            wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
        }
        payload.set_dmi_allowed(payload.get_address() < 32);
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }

    bool grant(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& dmi) {
        dmi.set_dmi_ptr(bytes.data());
        dmi.set_start_address(0);
        dmi.set_end_address(31);
        dmi.allow_read_write();
        dmi.set_write_latency(to_sc_time(3ns));
        return true;
    }
};

class LooseBench : public sc_core::sc_module {
  public:
    explicit LooseBench(const sc_core::sc_module_name& name) : sc_module(name) {
        Timetable::get().use({.mode = TimingMode::Loose});
        initiator.use_blocking_transport();
        socket.bind(memory.socket);
    }

    void write(u64 address, u8& value) { initiator.start(tlm::TLM_WRITE_COMMAND, address, {&value, 1}); }

    LooseMemory memory{"memory"};
    tlm::tlm_initiator_socket<> socket{"socket"};
    std::vector<Duration> ends;
    BaseInitiator initiator{"initiator", socket, [this](void*, bool) { ends.push_back(now()); }};
};

TEST(BlockingTransport, UsesDmiWhereGrantedAndUntilItIsRevoked) {
    LooseBench bench("bench");
    std::vector<u32> calls;
    sc_core::sc_spawn([&] {
        u8 value = 0;
        for (const u64 address : {1, 31, 32, 2, 3, 63}) {
            if (address == 2) {
                bench.memory.socket->invalidate_direct_mem_ptr(31, 40);
            }
            bench.write(address, ++value);
            calls.push_back(bench.memory.calls);
            wait_until(value * 100ns);
        }
    });
    sc_core::sc_start();
    EXPECT_THAT(calls, ElementsAre(1, 1, 2, 3, 3, 4));
    EXPECT_THAT(bench.ends, ElementsAre(20ns, 103ns, 220ns, 320ns, 403ns, 520ns));
    const auto& bytes = bench.memory.bytes;
    EXPECT_THAT((std::array{bytes[1], bytes[31], bytes[32], bytes[2], bytes[3], bytes[63]}),
                ElementsAre(1, 2, 3, 4, 5, 6));
}

}  // namespace
}  // namespace stormsim
