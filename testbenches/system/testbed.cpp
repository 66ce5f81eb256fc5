#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "testbenches/system/testbed.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>
#include <utility>

#include "testbenches/host/driver.h"
#include "testbenches/host/host.h"
#include "testbenches/system/managed_connection.h"
#include "testbenches/system/node_setup.h"
#include "tlm/kernel/timetable.h"
#include "tlm/soc/soc.h"

namespace stormsim {
namespace {

struct Node {
    Node(u32 index, const SystemConfig& system, const LinkConfig& link, const StormCoreFactory& make_core)
        : application(memory, system.nodes[index].host.page_size.count(),
                      page_levels(system.nodes[index].host) == PageLevels::None),
          host(fmt::format("host{}", index).c_str(), system.nodes[index].host, memory),
          soc(fmt::format("nic{}", index).c_str(), NodeId{index}, system.nodes[index].chip, link, system.seed,
              make_core, system.timing),
          driver(make_driver(host, memory, application, driver_settings(index, system))) {}

    SparseMemory memory;
    AddressSpace application;
    Host host;
    Soc soc;
    std::unique_ptr<Driver> driver;
    std::map<FunctionId, std::unique_ptr<Driver>> virtual_drivers;
};

}  // namespace

struct Testbed::Parts {
    Parts(SystemConfig system, const StormCoreFactory& make_core, std::span<Attachment* const> attachments)
        : config(fitted(std::move(system))), wiring(config) {
        wiring.on_deadlock([this] {
            deadlocked = true;
            Timetable::get().pause();
        });
        for (u32 index = 0; index < config.nodes.size(); ++index) {
            Node& node =
                *nodes.emplace_back(std::make_unique<Node>(index, config, wiring.link(index), make_core));
            ChipPorts ports = node.soc.ports();
            for (Attachment* attachment : attachments) {
                attachment->attach(NodeId{index}, node.soc, ports);
                attachment->attach_memory(NodeId{index}, node.memory);
            }
            node.host.mmio.bind(*ports.bar);
            ports.dma->bind(node.host.dma);
            ports.interrupt->bind(node.host.interrupt);
            wiring.plug(index, ports, driver_settings(index, config).mac);
        }
    }

    /// Simulates until something pauses the kernel, or nothing is left to do before `end`.
    void advance(Duration end) const {
        Timetable::get().run_ahead_until(end);
        try {
            if (end == kForever) {
                sc_core::sc_start();
            } else {
                sc_core::sc_start(annotation_of(end), sc_core::SC_EXIT_ON_STARVATION);
            }
        } catch (const sc_core::sc_report&) {
            if (const std::exception_ptr original = Timetable::get().failure()) {
                std::rethrow_exception(original);
            }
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
    Cabling wiring;
    std::vector<std::unique_ptr<Node>> nodes;
    Duration limit_start{};
    bool brought_up = false;
    bool finished = false;
    bool stopped = false;
    bool deadlocked = false;
    sc_core::sc_mutex connecting;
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
    while (!parts_->stopped) {
        parts_->advance(deadline_after(parts_->limit_start, limit));
        if (parts_->stopped) {
            break;
        }
        if (parts_->finished) {
            return Outcome::Finished;
        }
        if (parts_->deadlocked) {
            return Outcome::Deadlocked;
        }
        if (!sc_core::sc_pending_activity()) {
            return Outcome::Starved;
        }
        if (kernel_time() + to_duration(sc_core::sc_time_to_pending_activity()) >=
            deadline_after(parts_->limit_start, limit)) {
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
    Timetable::get().pause();
}

void Testbed::stop() {
    parts_->stopped = true;
    Timetable::get().pause();
}

u32 Testbed::nodes() const { return static_cast<u32>(parts_->nodes.size()); }
Cabling& Testbed::wiring() const { return parts_->wiring; }
Verbs& Testbed::verbs(u32 node) { return *parts_->nodes.at(node)->driver; }
AddressSpace& Testbed::memory(u32 node) { return parts_->nodes.at(node)->application; }
SparseMemory& Testbed::host_memory(u32 node) { return parts_->nodes.at(node)->memory; }
Platform& Testbed::host(u32 node) { return parts_->nodes.at(node)->host; }

void Testbed::set_tap(Tap tap) { parts_->wiring.set_tap(std::move(tap)); }
void Testbed::inject(u32 from_node, std::span<const u8> frame) { parts_->wiring.inject(from_node, frame); }

Duration Testbed::now() { return stormsim::now(); }
Effort Testbed::effort() { return {sc_core::sc_delta_count(), Timetable::get().alarms_rung()}; }
ChipStatistics Testbed::statistics(u32 node) const { return parts_->nodes.at(node)->soc.statistics(); }
Bytes Testbed::payload_posted(u32 node) const { return parts_->nodes.at(node)->soc.payload_posted(); }
ChipStatistics Testbed::start_window(u32 node) { return parts_->nodes.at(node)->soc.start_window(); }
u64 Testbed::frames_lost_on_link() const { return parts_->wiring.dropped(); }

std::vector<std::string> Testbed::waiting() const {
    std::vector<std::string> lines = parts_->wiring.waiting();
    for (u32 index = 0; index < nodes(); ++index) {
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
    return connection({node, qp}, {1 - node, peer});
}

ConnectionSettings Testbed::connection(QpEnd own, QpEnd peer) const {
    return roce_settings(parts_->config, own.node, own.qp, peer.node,
                         parts_->nodes.at(peer.node)->driver->route_to(peer.qp));
}

RocePath Testbed::path(u32 /*node*/, QpEnd peer) const {
    return roce_path(parts_->config, parts_->nodes.at(peer.node)->driver->path_to(peer.qp));
}

StreamSetup Testbed::stream_setup(u32 node, QpNumber qp) const {
    return iwarp_settings(parts_->config, node, qp);
}

Verbs& Testbed::virtual_function(u32 node, FunctionId function) {
    Node& own = *parts_->nodes.at(node);
    const NodeConfig& config = parts_->config.nodes[node];
    if (config.personality != Personality::I40iw || function == FunctionId{} ||
        raw(function) > config.virtual_functions) {
        throw VerbsError(fmt::format("node {} has no virtual function {}", node, raw(function)));
    }
    std::unique_ptr<Driver>& driver = own.virtual_drivers[function];
    if (!driver) {
        DriverSettings settings = driver_settings(node, parts_->config, function);
        settings.physical = own.driver.get();
        driver = make_driver(own.host.as_function(function), own.memory, own.application, settings);
        driver->start();
    }
    return *driver;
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
                Timetable::get().pause();
            }
        },
        nullptr, &options);
}

void Testbed::sleep(Duration time) {
    if (time == kForever) {
        sc_core::wait();  // For its static sensitivity, which is empty
    } else {
        wait_until(now() + time);
    }
}

void Testbed::connect(QpNumber on_node_0, QpNumber on_node_1, const ConnectLimits& limits) {
    connect({0, on_node_0}, {1, on_node_1}, limits);
}

void Testbed::connect(QpEnd first, QpEnd second, const ConnectLimits& limits) {
    const std::array ends{first, second};
    if (parts_->config.protocol == Protocol::Roce && parts_->config.roce.connection_manager) {
        const std::scoped_lock turn(parts_->connecting);
        connect_by_manager(*this, parts_->config.roce, first, second, limits);
        return;
    }
    if (parts_->config.protocol == Protocol::Roce) {
        for (const u32 end : {1, 0}) {
            const auto [node, qp] = ends[end];
            ConnectionSettings settings = connection(ends[end], ends[1 - end]);
            settings.access = limits.access[end];
            settings.outbound_read_limit = settings.inbound_read_limit =
                lesser(settings.inbound_read_limit, limits.reads);
            RocePath way = path(node, ends[1 - end]);
            if (limits.priority) {
                way = with_priority(way, *limits.priority);
                settings.traffic_class = way.traffic_class;
            }
            if (is_plain(way) && limits.type == QpType::Rc) {
                verbs(node).connect_qp(qp, settings);
            } else {
                verbs(node).ready_qp(qp, settings, way, kWorkloadQueueKey);
            }
        }
        return;
    }
    std::array setups{stream_setup(first.node, first.qp), stream_setup(second.node, second.qp)};
    for (u32 end = 0; end < kNodes; ++end) {
        MpaOffer& offer = setups[end].offer;
        offer.access = limits.access[end];
        offer.outbound_reads = offer.inbound_reads = lesser<u16>(offer.inbound_reads, limits.reads);
    }
    const std::array outcomes = try_connect(first, second, setups);
    for (u32 end = 0; end < kNodes; ++end) {
        if (outcomes[end].step != ConnectionStep::Established) {
            throw ConnectFailure(fmt::format("node {} could not connect QP {}: {}", ends[end].node,
                                             raw(ends[end].qp), outcomes[end].reason));
        }
    }
}

std::array<ConnectionEvent, kNodes> Testbed::try_connect(QpNumber on_node_0, QpNumber on_node_1,
                                                         const std::array<StreamSetup, kNodes>& setups) {
    return try_connect({0, on_node_0}, {1, on_node_1}, setups);
}

std::array<ConnectionEvent, kNodes> Testbed::try_connect(QpEnd initiator, QpEnd acceptor,
                                                         const std::array<StreamSetup, kNodes>& setups) {
    const std::scoped_lock turn(parts_->connecting);
    return connect_stream({verbs(initiator.node), initiator.qp, setups[0]},
                          {verbs(acceptor.node), acceptor.qp, setups[1]}, kPort);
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
