#include "stormsim/nic_driver.h"

#include <fmt/core.h>
#include <sysc/kernel/sc_spawn.h>
#include <tlm_utils/passthrough_target_socket.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <mutex>

#include "testbenches/host/host.h"
#include "testbenches/library/platform_memory.h"
#include "testbenches/library/settings_values.h"
#include "testbenches/system/node_setup.h"

namespace stormsim {
namespace {

/// Turns a host's offsets in the BAR into the platform's addresses.
class BarMapping : public sc_core::sc_module {
  public:
    tlm_utils::passthrough_target_socket<BarMapping> in{"in"};
    tlm_utils::simple_initiator_socket<BarMapping> out{"out"};

    BarMapping(const sc_core::sc_module_name& name, u64 base) : sc_module(name), base_(base) {
        in.register_nb_transport_fw(this, &BarMapping::forward);
        out.register_nb_transport_bw(this, &BarMapping::backward);
    }

  private:
    tlm::tlm_sync_enum forward(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                               sc_core::sc_time& delay) {
        if (phase == tlm::BEGIN_REQ) {
            payload.set_address(base_ + payload.get_address());
        }
        return out->nb_transport_fw(payload, phase, delay);
    }

    tlm::tlm_sync_enum backward(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                sc_core::sc_time& delay) {
        return in->nb_transport_bw(payload, phase, delay);
    }

    u64 base_;
};

Sge sge_of(const NicDriver::Buffer& buffer) {
    return {VirtualAddress{buffer.address}, buffer.bytes, Key{raw(buffer.key)}};
}

SendOpcode opcode_of(NicDriver::Operation operation) {
    return std::array{SendOpcode::Send, SendOpcode::Write, SendOpcode::Read}.at(raw(operation));
}

bool was_posted(PostResult result) {
    if (result.refusal == Refusal::WrongState) {
        throw VerbsError("the QP is not connected");
    }
    if (result.refusal == Refusal::Invalid) {
        throw VerbsError("the request is not valid");
    }
    return result.ok();
}

}  // namespace

struct NicDriver::Software {
    /// rping's port.
    static constexpr u16 kPort = 7174;

    Software(const Nic& nic, const Placement& placement)
        : settings(nic.settings_),
          system(settings.values_->system),
          node(nic.node_),
          memory({placement.memory, placement.memory_bytes}, HostAddress{placement.memory_address}),
          application(system.nodes[node].host.page_size.count()),
          host("host", system.nodes[node].host, memory),
          bar("bar", placement.bar_address),
          driver(make_driver(host, memory, application, driver_settings(node, system))) {
        host.mmio.bind(bar.in);
        no_dma.bind(host.dma);
    }

    [[nodiscard]] Verbs& verbs() const {
        if (!pd) {
            throw VerbsError("the driver has not been started");
        }
        return *driver;
    }

    void connect_roce(QpNumber qp, const Software& peer, QpNumber peer_qp) const {
        ConnectionSettings own = roce_settings(system, node, qp, peer.node, peer.verbs().route_to(peer_qp));
        // The two ends may have different settings.
        const ConnectionSettings other =
            roce_settings(peer.system, peer.node, peer_qp, node, verbs().route_to(qp));
        own.receive_psn = other.send_psn;
        own.mtu_log2 = std::min(own.mtu_log2, other.mtu_log2);
        own.outbound_read_limit = std::min(own.outbound_read_limit, other.inbound_read_limit);
        const RocePath path = roce_path(system, peer.verbs().path_to(peer_qp));
        if (is_plain(path)) {
            verbs().connect_qp(qp, own);
        } else {
            verbs().ready_qp(qp, own, path, {});
        }
    }

    void connect_iwarp(QpNumber qp, Software& peer, QpNumber peer_qp) {
        const std::scoped_lock first_turn(node < peer.node ? connecting : peer.connecting);
        const std::scoped_lock second_turn(node < peer.node ? peer.connecting : connecting);
        for (const ConnectionEvent& end : connect_stream(
                 {verbs(), qp, iwarp_settings(system, node, qp)},
                 {peer.verbs(), peer_qp, iwarp_settings(peer.system, peer.node, peer_qp)}, kPort)) {
            if (end.step != ConnectionStep::Established) {
                throw VerbsError(fmt::format("could not connect QP {}: {}", raw(qp), end.reason));
            }
        }
    }

    /// A thread, so that one waiter does not take the event of another's CQ.
    [[noreturn]] void announce_completions() {
        for (;;) {
            driver->wait_for_cq_event(kForever);
            completed.notify(sc_core::SC_ZERO_TIME);
        }
    }

    /// What befalls a QP shows in its completions, but these would not.
    void check_events() const {
        while (const std::optional<AsyncReport> report = driver->wait_for_async_event({})) {
            if (report->event == AsyncEvent::CqOverflow || report->event == AsyncEvent::CqError) {
                throw VerbsError(fmt::format("CQ {} has overflowed or failed", raw(report->cq)));
            }
            if (report->event == AsyncEvent::DeviceError) {
                throw VerbsError("the chip has failed");
            }
        }
    }

    NicSettings settings;
    const SystemConfig& system;
    u32 node;
    PlatformMemory memory;
    BusAddresses application;
    Host host;
    BarMapping bar;
    tlm_utils::simple_initiator_socket<Software> no_dma{"no_dma"};  ///< The platform's bus carries it
    std::unique_ptr<Driver> driver;
    std::optional<PdNumber> pd;  ///< Once it has started
    sc_core::sc_event completed;
    sc_core::sc_mutex connecting;
};

NicDriver::NicDriver(const sc_core::sc_module_name& name, const Nic& nic, const Placement& placement)
    : sc_module(name), software_(std::make_unique<Software>(nic, placement)) {
    software_->bar.out.bind(mmio);
    interrupt.bind(software_->host.interrupt);
    sc_core::sc_spawn([this] { software_->announce_completions(); }, "completions");
}

NicDriver::~NicDriver() = default;

void NicDriver::start() {
    if (software_->pd) {
        throw VerbsError("the driver has been started already");
    }
    software_->driver->start();
    software_->pd = software_->driver->allocate_pd();
}

NicDriver::Key NicDriver::register_memory(std::uint64_t address, std::uint64_t bytes) {
    Verbs& verbs = software_->verbs();
    return Key{raw(verbs.register_region(*software_->pd, VirtualAddress{address}, bytes, Access::All))};
}

NicDriver::Cq NicDriver::create_cq(std::uint32_t entries) {
    return Cq{raw(software_->verbs().create_cq(entries))};
}

NicDriver::Qp NicDriver::create_qp(Cq cq, std::uint32_t depth) {
    Verbs& verbs = software_->verbs();
    return Qp{raw(verbs.create_qp({.pd = *software_->pd,
                                   .send_cq = CqNumber{raw(cq)},
                                   .receive_cq = CqNumber{raw(cq)},
                                   .send_depth = depth,
                                   .receive_depth = depth,
                                   .sges = 1,
                                   .inline_bytes = 0}))};
}

void NicDriver::connect(Qp qp, NicDriver& peer, Qp peer_qp) {
    Software& own = *software_;
    Software& other = *peer.software_;
    if (own.node == other.node || own.system.protocol != other.system.protocol) {
        throw VerbsError("a connection needs two different nodes with the same protocol");
    }
    if (own.system.protocol == Protocol::Iwarp) {
        own.connect_iwarp(QpNumber{raw(qp)}, other, QpNumber{raw(peer_qp)});
    } else {
        other.connect_roce(QpNumber{raw(peer_qp)}, own, QpNumber{raw(qp)});
        own.connect_roce(QpNumber{raw(qp)}, other, QpNumber{raw(peer_qp)});
    }
}

bool NicDriver::post_send(Qp qp, const Request& request) {
    const Sge sge = sge_of(request.local);
    const SendRequest send{.id = request.id,
                           .opcode = opcode_of(request.operation),
                           .sges = {&sge, sge.bytes > 0 ? 1U : 0U},
                           .remote_address = VirtualAddress{request.remote_address},
                           .remote_key = stormsim::Key{raw(request.remote_key)}};
    return was_posted(software_->verbs().post_send(QpNumber{raw(qp)}, {&send, 1}));
}

bool NicDriver::post_receive(Qp qp, std::uint64_t id, const Buffer& buffer) {
    const Sge sge = sge_of(buffer);
    const ReceiveRequest receive{.id = id, .sges = {&sge, sge.bytes > 0 ? 1U : 0U}};
    return was_posted(software_->verbs().post_recv(QpNumber{raw(qp)}, {&receive, 1}));
}

std::optional<NicDriver::Completion> NicDriver::poll(Cq cq) {
    stormsim::Completion done;
    if (software_->verbs().poll_cq(CqNumber{raw(cq)}, {&done, 1}) == 0) {
        software_->check_events();
        return std::nullopt;
    }
    return Completion{done.id, Qp{raw(done.qp)}, name_of(done.status), done.bytes};
}

std::optional<NicDriver::Completion> NicDriver::wait_for_completion(Cq cq, const sc_core::sc_time& timeout) {
    const sc_core::sc_time deadline =
        sc_core::sc_time_stamp() + std::min(timeout, sc_core::sc_max_time() - sc_core::sc_time_stamp());
    std::optional<Completion> done = poll(cq);
    while (!done && sc_core::sc_time_stamp() < deadline) {
        // Arming may stall, and what completes before the chip has heard of it may raise no interrupt.
        software_->verbs().req_notify_cq(CqNumber{raw(cq)}, false);
        done = poll(cq);
        if (!done && sc_core::sc_time_stamp() < deadline) {
            wait(deadline - sc_core::sc_time_stamp(), software_->completed);
            done = poll(cq);
        }
    }
    return done;
}

}  // namespace stormsim
