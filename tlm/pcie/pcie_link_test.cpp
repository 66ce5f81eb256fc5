#include "tlm/pcie/pcie_link.h"

#include <gtest/gtest.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <map>

namespace stormsim {
namespace {

/// The link alone, between a client that keeps it busy and a host that answers at once or in four phases.
class Bench : public sc_core::sc_module {
  public:
    Bench(const sc_core::sc_module_name& name, const PcieConfig& config, Duration memory_time = {})
        : sc_module(name), memory_time_(memory_time), link_("link", config, 1) {
        memory_.register_nb_transport_fw(this, &Bench::to_memory);
        interrupt_.register_nb_transport_fw(this, &Bench::to_interrupt);
        link_.memory.bind(memory_);
        link_.interrupt.bind(interrupt_);
        client_.bind(link_.client(0));
        processor.bind(link_.bar().from_host);
        link_.bar().to_chip.bind(chip);
        link_.bar().read_with([](u64 offset) { return static_cast<u32>(offset) + 1; });
    }

    void start(DmaKind kind, u32 bytes, Traffic traffic = Traffic::Payload) {
        client_.send(requests_.take() = {kind, traffic, {}, std::span(data_).first(bytes)});
    }

    /// Keeps the link busy with equal numbers of each kind, until 3,000 of each have been started.
    void stream(const std::vector<DmaKind>& kinds, u32 bytes) {
        kinds_ = kinds;
        for (int i = 0; i < 600; ++i) {
            start_each_kind(bytes);
        }
    }

    /// Of each kind in a stream, once it had settled.
    [[nodiscard]] double gbps(u32 bytes) const {
        const std::vector<Duration> times = finish_times(kinds_.back());
        return 8.0 * bytes * 1200 / in_nanoseconds(times.at(2200) - times.at(1000));
    }

    [[nodiscard]] std::vector<Duration> finish_times(DmaKind kind) const {
        return finished_.contains(kind) ? finished_.at(kind) : std::vector<Duration>{};
    }

    static void run(Duration time) { sc_core::sc_start(to_sc_time(time)); }

    std::vector<u64> bar_values;
    bool chip_is_full = false;
    tlm_utils::simple_initiator_socket<Bench> processor{"processor"};
    Target<BarWrite> chip{"chip", [this](BarWrite& write) {
                              bar_values.push_back(write.value);
                              return !chip_is_full;
                          }};

  private:
    void start_each_kind(u32 bytes) {
        ++rounds_;
        for (const DmaKind kind : kinds_) {
            start(kind, bytes);
        }
    }

    void responded(DmaRequest& request) {
        finished_[request.kind].push_back(now());
        requests_.give_back(request);
        if (!kinds_.empty() && request.kind == kinds_.front() && rounds_ < 3000) {
            start_each_kind(static_cast<u32>(request.data.size()));
        }
    }

    tlm::tlm_sync_enum to_memory(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                 sc_core::sc_time& delay) {
        if (memory_time_ == 0ns) {
            return to_interrupt(payload, phase, delay);
        }
        EXPECT_EQ(phase, tlm::BEGIN_REQ);
        EXPECT_FALSE(std::exchange(requesting_, true)) << "a request before the last one ended";
        phases_.add(time_of(delay) + memory_time_ / 2, {&payload, tlm::END_REQ});
        phases_.add(time_of(delay) + memory_time_, {&payload, tlm::BEGIN_RESP});
        return tlm::TLM_ACCEPTED;
    }

    tlm::tlm_sync_enum to_interrupt(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                    sc_core::sc_time& /*delay*/) {
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
        return tlm::TLM_COMPLETED;
    }

    using Step = std::pair<tlm::tlm_generic_payload*, tlm::tlm_phase>;

    void go_on(Step step) {
        requesting_ = requesting_ && step.second != tlm::END_REQ;
        step.first->set_response_status(tlm::TLM_OK_RESPONSE);
        sc_core::sc_time delay;
        memory_->nb_transport_bw(*step.first, step.second, delay);
    }

    Duration memory_time_;
    bool requesting_ = false;
    int rounds_ = 0;
    std::map<DmaKind, std::vector<Duration>> finished_;
    std::vector<DmaKind> kinds_;
    std::vector<u8> data_ = std::vector<u8>(4096);
    Pool<DmaRequest> requests_;
    Calendar<Step> phases_{"phases", [this](const Step& step) { go_on(step); }};
    tlm_utils::simple_target_socket<Bench> memory_{"memory"};
    tlm_utils::simple_target_socket<Bench> interrupt_{"interrupt"};
    Initiator<DmaRequest> client_{"client", [this](DmaRequest& request) { responded(request); }};
    PcieLink link_;
};

// The output of pcie-bench's model (Neugebauer et al., SIGCOMM 2018): write, read and both at once.
TEST(PcieLink, ReproducesThePublishedBandwidths) {
    struct Row {
        u32 bytes;
        double gbps[3][3];
    };
    const Row rows[] = {{8, {{7.17, 8.19, 4.10}, {14.47, 16.54, 8.27}, {28.43, 32.49, 16.24}}},
                        {64, {{20.86, 21.85, 16.39}, {42.10, 44.10, 33.08}, {82.69, 86.63, 64.97}}},
                        {128, {{24.15, 24.80, 20.86}, {48.75, 50.06, 42.10}, {95.75, 98.34, 82.69}}},
                        {256, {{26.22, 26.60, 24.15}, {52.92, 53.69, 48.75}, {103.95, 105.46, 95.75}}},
                        {257, {{24.16, 24.81, 22.40}, {48.78, 50.09, 45.22}, {95.81, 98.39, 88.82}}},
                        {512, {{26.22, 26.60, 25.14}, {52.92, 53.69, 50.75}, {103.95, 105.46, 99.68}}},
                        {1024, {{26.22, 26.60, 25.14}, {52.92, 53.69, 50.75}, {103.95, 105.46, 99.68}}},
                        {1500, {{26.16, 26.55, 25.07}, {52.81, 53.60, 50.60}, {103.74, 105.28, 99.39}}},
                        {4096, {{26.22, 26.60, 25.14}, {52.92, 53.69, 50.75}, {103.95, 105.46, 99.68}}}};
    const std::pair<u32, u32> links[] = {{2, 8}, {3, 8}, {3, 16}};
    const std::vector<DmaKind> mixes[] = {{DmaKind::Write}, {DmaKind::Read}, {DmaKind::Read, DmaKind::Write}};
    struct Cell {
        std::unique_ptr<Bench> bench;
        u32 bytes;
        const std::vector<DmaKind>& mix;
        double gbps;
    };
    std::vector<Cell> cells;
    for (const Row& row : rows) {
        for (int link = 0; link < 3; ++link) {
            for (int mix = 0; mix < 3; ++mix) {
                // That model knows no latency, so there are tags and credits enough to hide ours.
                const PcieConfig config{.gen = links[link].first,
                                        .lanes = links[link].second,
                                        .tags = 1024,
                                        .write_credits = 2048};
                cells.push_back({std::make_unique<Bench>(sc_core::sc_gen_unique_name("bench"), config),
                                 row.bytes, mixes[mix], row.gbps[link][mix]});
            }
        }
    }
    Bench::run(0ns);
    for (Cell& cell : cells) {
        cell.bench->stream(cell.mix, cell.bytes);
    }
    Bench::run(10ms);
    for (const Cell& cell : cells) {
        EXPECT_NEAR(cell.bench->gbps(cell.bytes), cell.gbps, 0.002 * cell.gbps) << cell.bytes << " bytes";
    }
}

TEST(PcieLink, FewTagsLimitReadsByTheLatency) {
    Bench bench("bench", {.tags = 4});
    Bench::run(0ns);
    bench.stream({DmaKind::Read}, 4096);
    Bench::run(10ms);
    // A request takes 3.3 ns on the wire, and its two completions 76.3.
    EXPECT_NEAR(bench.gbps(4096), 4 * 512 * 8 / (550 + 3.3 + 76.3), 0.05);
}

TEST(PcieLink, AReadWaitsForEarlierWritesButAWritePassesAStarvedRead) {
    Bench bench("bench", {.tags = 1, .write_credits = 1});
    Bench::run(0ns);
    for (const DmaKind kind :
         {DmaKind::Write, DmaKind::Write, DmaKind::Read, DmaKind::Read, DmaKind::Write}) {
        bench.start(kind, 64, Traffic::Ring);
    }
    Bench::run(1ms);
    const std::vector<Duration> reads = bench.finish_times(DmaKind::Read);
    const std::vector<Duration> writes = bench.finish_times(DmaKind::Write);
    EXPECT_GT(reads.at(0), writes.at(1) + 275ns);
    EXPECT_LT(writes.at(2), reads.at(1) - 550ns);
}

TEST(PcieLink, AnInterruptFollowsTheWritesThatASlowMemoryIsStillDoing) {
    Bench bench("bench", {}, 1us);
    Bench::run(0ns);
    for (const DmaKind kind : {DmaKind::Write, DmaKind::Write, DmaKind::Interrupt}) {
        bench.start(kind, 4);
    }
    Bench::run(1ms);
    EXPECT_NEAR(in_nanoseconds(bench.finish_times(DmaKind::Interrupt).at(0)), 275 + 3.9 + 500 + 1000, 0.1);
}

TEST(PcieLink, AFullChipStallsTheProcessorAndLosesNoWrite) {
    Bench bench("bench", {.write_credits = 2});
    bench.chip_is_full = true;
    u64 posted = 0;
    sc_core::sc_spawn([&] {
        for (u64 value = 0; value < 4; ++value, ++posted) {
            tlm::tlm_generic_payload payload;
            payload.set_write();
            payload.set_data_ptr(reinterpret_cast<u8*>(&value));
            payload.set_data_length(8);
            payload.set_streaming_width(8);
            sc_core::sc_time delay;
            bench.processor->b_transport(payload, delay);
            EXPECT_TRUE(payload.is_response_ok());
        }
    });
    Bench::run(1ms);
    EXPECT_EQ(posted, 2);
    bench.chip_is_full = false;
    BarWrite first;
    bench.chip.respond(first);
    Bench::run(1ms);
    EXPECT_EQ(bench.bar_values, (std::vector<u64>{0, 1, 2, 3}));
}

TEST(PcieLink, AReadOfTheBarTakesARoundTripAndItsCompletionPassesNoWrite) {
    Bench bench("bench", {.write_credits = 2});
    std::vector<Duration> answered;
    sc_core::sc_spawn([&] {
        for (const u32 writes : {0, 40}) {
            for (u32 write = 0; write < writes; ++write) {
                bench.start(DmaKind::Write, 256);
            }
            u32 value = 0;
            tlm::tlm_generic_payload payload;
            payload.set_read();
            payload.set_address(0x8080);
            payload.set_data_ptr(reinterpret_cast<u8*>(&value));
            payload.set_data_length(4);
            payload.set_streaming_width(4);
            sc_core::sc_time delay;
            bench.processor->b_transport(payload, delay);
            EXPECT_EQ(value, 0x8081);
            answered.push_back(now());
        }
    });
    Bench::run(1ms);
    EXPECT_GT(answered.at(0), PcieConfig{}.read_latency);
    EXPECT_LT(answered.at(0), PcieConfig{}.read_latency + 20ns);
    EXPECT_GT(answered.at(1), bench.finish_times(DmaKind::Write).at(39));
}

}  // namespace
}  // namespace stormsim
