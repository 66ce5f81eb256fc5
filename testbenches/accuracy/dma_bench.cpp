#include "testbenches/accuracy/dma_bench.h"

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <nlohmann/json.hpp>

#include "testbenches/jobs/forked_job.h"
#include "tlm/pcie/pcie_link.h"

namespace stormsim::accuracy {
namespace {

/// Repeats a round of transfers between the link and a host that answers at once.
class DmaStream : public sc_core::sc_module {
  public:
    DmaStream(const sc_core::sc_module_name& name, const PcieConfig& config, std::vector<DmaKind> round,
              u32 bytes)
        : sc_module(name), round_(std::move(round)), data_(bytes), link_("link", config, 1) {
        memory_.register_nb_transport_fw(this, &DmaStream::answer);
        interrupt_.register_nb_transport_fw(this, &DmaStream::answer);
        link_.memory.bind(memory_);
        link_.interrupt.bind(interrupt_);
        client_.bind(link_.client(0));
        processor_.bind(link_.bar().from_host);
        link_.bar().to_chip.bind(chip_);
    }

    void start(u32 at_once, u32 rounds) {
        rounds_left_ = rounds;
        for (u32 round = 0; round < at_once; ++round) {
            start_round();
        }
    }

    /// When each round's last transfer ended.
    [[nodiscard]] const std::vector<Duration>& ends() const { return ends_; }

  private:
    void start_round() {
        --rounds_left_;
        for (const DmaKind kind : round_) {
            client_.send(requests_.take() = {.kind = kind, .traffic = Traffic::Payload, .data = data_});
        }
    }

    void ended(DmaRequest& request) {
        const DmaKind kind = request.kind;
        requests_.give_back(request);
        if (kind == round_.back()) {
            ends_.push_back(now());
        }
        if (kind == round_.front() && rounds_left_ > 0) {
            start_round();
        }
    }

    tlm::tlm_sync_enum answer(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                              sc_core::sc_time& /*delay*/) {
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
        return tlm::TLM_COMPLETED;
    }

    std::vector<DmaKind> round_;
    std::vector<u8> data_;
    u32 rounds_left_ = 0;
    std::vector<Duration> ends_;
    Pool<DmaRequest> requests_;
    tlm_utils::simple_initiator_socket<DmaStream> processor_{"processor"};
    tlm_utils::simple_target_socket<DmaStream> memory_{"memory"};
    tlm_utils::simple_target_socket<DmaStream> interrupt_{"interrupt"};
    Target<BarWrite> chip_{"chip", [](BarWrite& /*write*/) { return true; }};
    Initiator<DmaRequest> client_{"client", [this](DmaRequest& request) { ended(request); }};
    PcieLink link_;
};

Json simulate_dma(const PcieConfig& config, u32 bytes) {
    // The rate is taken once the first burst has passed, and while as many are still outstanding.
    constexpr u32 kAtOnce = 640;
    constexpr u32 kFirst = 2 * kAtOnce;
    constexpr u32 kLast = 4 * kAtOnce;

    DmaStream single("single", config, {DmaKind::Read}, bytes);
    DmaStream writes("writes", config, {DmaKind::Write}, bytes);
    DmaStream reads("reads", config, {DmaKind::Read}, bytes);
    DmaStream both("both", config, {DmaKind::Read, DmaKind::Write}, bytes);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
    single.start(1, 1);
    for (DmaStream* stream : {&writes, &reads, &both}) {
        stream->start(kAtOnce, kLast + kAtOnce + 1);
    }
    sc_core::sc_start();

    const auto gbps = [&](const DmaStream& stream) {
        const Duration time = stream.ends().at(kLast) - stream.ends().at(kFirst);
        return 8.0 * bytes * (kLast - kFirst) / in_nanoseconds(time);
    };
    return {{"read_ns", in_nanoseconds(single.ends().at(0))},
            {"write_gbps", gbps(writes)},
            {"read_gbps", gbps(reads)},
            {"both_gbps", gbps(both)}};
}

}  // namespace

Json measure_dma(const PcieConfig& config, u32 bytes) {
    return Json::parse(ForkedJob([&] { return simulate_dma(config, bytes).dump(); }).wait());
}

}  // namespace stormsim::accuracy
