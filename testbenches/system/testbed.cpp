#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "testbenches/system/testbed.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <exception>
#include <utility>

#include "models/base/random.h"
#include "testbenches/host/driver.h"
#include "testbenches/host/host.h"
#include "tlm/ethernet/link.h"
#include "tlm/kernel/time.h"
#include "tlm/soc/soc.h"

namespace stormsim {
namespace {

/// SystemC turns what a process throws into a report of its own. This keeps the original.
template <class Function>
auto keeping_exception(std::exception_ptr& kept, const Function& function) {
    try {
        return function();
    } catch (const std::exception&) {
        kept = std::current_exception();
        throw;
    }
}

class WatchedCore final : public StormCore {
  public:
    WatchedCore(std::unique_ptr<StormCore> core, std::exception_ptr& kept)
        : core_(std::move(core)), kept_(kept) {}

    ActivationCost run(const Activation& activation) override {
        return keeping_exception(kept_, [&] { return core_->run(activation); });
    }

  private:
    std::unique_ptr<StormCore> core_;
    std::exception_ptr& kept_;
};

/// A locally administered MAC address, and an IP address from the range for documentation.
DriverSettings driver_settings(u32 node, const NodeConfig& config) {
    return {.mac = MacAddress{0x020000000001U + node},
            .ip = Ipv4Address{0xc0000201U + node},
            .descriptors = config.chip.hmc.descriptors,
            .poll_latency = config.host.poll_latency};
}

struct Node {
    Node(u32 index, const SystemConfig& system, const StormCoreFactory& make_core)
        : application(memory, system.nodes[index].host.page_size.count()),
          host(fmt::format("host{}", index).c_str(), system.nodes[index].host, memory),
          soc(fmt::format("nic{}", index).c_str(), NodeId{index}, system.nodes[index].chip, system.link,
              system.seed, make_core),
          driver(qed::make_driver(host, memory, application, driver_settings(index, system.nodes[index]))) {}

    SparseMemory memory;
    AddressSpace application;
    Host host;
    Soc soc;
    std::unique_ptr<Driver> driver;
};

}  // namespace

struct Testbed::Parts {
    Parts(SystemConfig system, const StormCoreFactory& make_core, std::span<Attachment* const> attachments)
        : config(std::move(system)), link("link", config.link, config.seed) {
        const StormCoreFactory make_watched = [&](NodeId node, StormId storm) {
            return std::make_unique<WatchedCore>(make_core(node, storm), exception);
        };
        for (u32 index = 0; index < kNodes; ++index) {
            nodes[index] = std::make_unique<Node>(index, config, make_watched);
            Node& node = *nodes[index];
            ChipPorts ports = node.soc.ports();
            for (Attachment* attachment : attachments) {
                attachment->attach(NodeId{index}, node.soc, ports);
                attachment->attach_memory(NodeId{index}, node.memory);
            }
            node.host.mmio.bind(*ports.bar);
            ports.dma->bind(node.host.dma);
            ports.interrupt->bind(node.host.interrupt);
            link.plug(index, *ports.ethernet_out, *ports.ethernet_in);
        }
    }

    /// Simulates until something pauses the kernel, or nothing is left to do within `span`.
    void advance(Duration span) const {
        try {
            if (span == kForever) {
                sc_core::sc_start();
            } else {
                sc_core::sc_start(to_sc_time(span), sc_core::SC_EXIT_ON_STARVATION);
            }
        } catch (const sc_core::sc_report&) {
            if (!exception) {
                throw;
            }
        }
        if (exception) {
            std::rethrow_exception(exception);
        }
    }

    SystemConfig config;
    std::exception_ptr exception;
    Link link;
    std::array<std::unique_ptr<Node>, kNodes> nodes;
    Duration limit_start{};
    bool brought_up = false;
    bool finished = false;
    bool stopped = false;
};

Testbed::Testbed(const SystemConfig& config, const StormCoreFactory& make_core,
                 std::span<Attachment* const> attachments)
    : parts_(std::make_unique<Parts>(config, make_core, attachments)) {}

Testbed::~Testbed() = default;

Testbed::Outcome Testbed::run(Software software, Duration limit) {
    spawn([this, software = std::move(software)] {
        if (!std::exchange(parts_->brought_up, true)) {
            for (const auto& node : parts_->nodes) {
                node->driver->start();
            }
        }
        software();
        finish();
    });
    parts_->finished = false;
    restart_limit();
    for (Duration span = limit; !parts_->stopped;) {
        parts_->advance(span);
        if (parts_->stopped) {
            break;
        }
        if (parts_->finished) {
            return Outcome::Finished;
        }
        if (!sc_core::sc_pending_activity()) {
            return Outcome::Starved;
        }
        span = limit == kForever ? kForever : limit - (now() - parts_->limit_start);
        if (to_duration(sc_core::sc_time_to_pending_activity()) >= span) {
            return Outcome::TimedOut;
        }
    }
    return Outcome::Stopped;
}

void Testbed::restart_limit(Duration time) {
    parts_->limit_start = std::max({parts_->limit_start, now(), time});
}

void Testbed::finish() {
    parts_->finished = true;
    sc_core::sc_pause();
}

void Testbed::stop() {
    parts_->stopped = true;
    sc_core::sc_pause();
}

Verbs& Testbed::verbs(u32 node) { return *parts_->nodes.at(node)->driver; }
AddressSpace& Testbed::memory(u32 node) { return parts_->nodes.at(node)->application; }
SparseMemory& Testbed::host_memory(u32 node) { return parts_->nodes.at(node)->memory; }
Platform& Testbed::host(u32 node) { return parts_->nodes.at(node)->host; }

void Testbed::set_tap(Tap tap) {
    if (!tap) {
        parts_->link.set_tap(nullptr);
        return;
    }
    parts_->link.set_tap([this, tap = std::move(tap)](u32 from_node, Duration time, std::span<u8> frame) {
        return keeping_exception(parts_->exception, [&] { return tap(from_node, time, frame); });
    });
}

Duration Testbed::now() { return stormsim::now(); }
u64 Testbed::delta_cycles() { return sc_core::sc_delta_count(); }
ChipStatistics Testbed::statistics(u32 node) const { return parts_->nodes.at(node)->soc.statistics(); }
Bytes Testbed::payload_posted(u32 node) const { return parts_->nodes.at(node)->soc.payload_posted(); }
ChipStatistics Testbed::start_window(u32 node) { return parts_->nodes.at(node)->soc.start_window(); }
u64 Testbed::frames_lost_on_link() const { return parts_->link.dropped(); }

std::vector<std::string> Testbed::waiting() const {
    std::vector<std::string> lines;
    for (u32 index = 0; index < kNodes; ++index) {
        const Node& node = *parts_->nodes[index];
        if (node.host.stalled()) {
            lines.push_back(fmt::format("node {}: software waits for the BAR to take a write", index));
        }
        for (const auto& source : {node.driver->waiting(), node.soc.waiting()}) {
            for (const std::string& line : source) {
                lines.push_back(fmt::format("node {}: {}", index, line));
            }
        }
    }
    return lines;
}

ConnectionSettings Testbed::connection(u32 node, QpNumber qp, QpNumber peer) const {
    const SystemConfig& config = parts_->config;
    const RoceConfig& roce = config.roce;
    const auto first_psn = [&](u32 sender, QpNumber number) {
        Random random(config.seed, Random::Stream::FirstPsn, u64{raw(number)} * kNodes + sender);
        return Psn{static_cast<u32>(roce.first_psn.value_or(random.next())) & kPsnMask};
    };
    return {.route = parts_->nodes.at(1 - node)->driver->route_to(peer),
            .send_psn = first_psn(node, qp),
            .receive_psn = first_psn(1 - node, peer),
            .ack_timeout_microseconds =
                static_cast<u32>(std::chrono::ceil<std::chrono::microseconds>(roce.ack_timeout).count()),
            .ack_interval = static_cast<u16>(roce.ack_interval),
            .mtu_log2 = static_cast<u8>(std::countr_zero(path_mtu(config).count())),
            .access = Access::All,
            .retries = static_cast<u8>(roce.retries),
            .rnr_retries = static_cast<u8>(roce.rnr_retries),
            .rnr_timer_code = static_cast<u8>(roce.rnr_timer),
            .outbound_read_limit = static_cast<u8>(roce.read_limit),
            .inbound_read_limit = static_cast<u8>(roce.read_limit)};
}

void Testbed::spawn(Software software) {
    sc_core::sc_spawn_options options;
    options.set_stack_size(Host::kStackBytes);
    sc_core::sc_spawn(
        [this, software = std::move(software)] {
            try {
                software();
            } catch (const std::exception&) {
                parts_->exception = std::current_exception();
                sc_core::sc_pause();
            }
        },
        nullptr, &options);
}

void Testbed::sleep(Duration time) {
    if (time == kForever) {
        sc_core::wait();  // For its static sensitivity, which is empty
    } else {
        sc_core::wait(to_sc_time(time));
    }
}

void Testbed::connect(QpNumber on_node_0, QpNumber on_node_1) {
    verbs(1).connect_qp(on_node_1, connection(1, on_node_1, on_node_0));
    verbs(0).connect_qp(on_node_0, connection(0, on_node_0, on_node_1));
}

std::vector<Completion> Testbed::collect(u32 node, CqNumber cq, u32 count, Duration timeout) {
    const Duration deadline = deadline_after(now(), timeout);
    std::vector<Completion> completions(count);
    u32 polled = 0;
    do {
        polled += verbs(node).poll_cq(cq, std::span(completions).subspan(polled));
    } while (polled < count && verbs(node).wait_for_cqe(deadline == kForever ? kForever : deadline - now()));
    completions.resize(polled);
    return completions;
}

}  // namespace stormsim
