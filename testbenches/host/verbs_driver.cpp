// Bringing the chip up, and its asynchronous events.

#include "testbenches/host/verbs_driver.h"

#include "testbenches/host/everest/device.h"
#include "testbenches/host/i40iw/device.h"
#include "testbenches/host/nes/device.h"
#include "testbenches/host/qed/device.h"

namespace stormsim {
namespace {

std::unique_ptr<Device> make_device(const DeviceSurroundings& surroundings, const DriverSettings& settings) {
    switch (settings.personality) {
        case Personality::Everest: return everest::make_device(surroundings, settings);
        case Personality::I40iw: return i40iw::make_device(surroundings, settings);
        case Personality::Nes: return nes::make_device(surroundings, settings);
        default: return std::make_unique<qed::QedDevice>(surroundings);
    }
}

}  // namespace

std::unique_ptr<Driver> make_driver(Platform& platform, DriverMemory& memory,
                                    const ApplicationMemory& application, const DriverSettings& settings) {
    return std::make_unique<VerbsDriver>(platform, memory, application, settings);
}

VerbsDriver::VerbsDriver(Platform& platform, DriverMemory& memory, const ApplicationMemory& application,
                         const DriverSettings& settings)
    : settings_(settings),
      recovery_(platform, settings.recovery_poll.value_or(Duration{})),
      device_(make_device({platform, memory, application, *this, *this, settings.protocol,
                           direct_.allowed != DirectPackets::Off ? &direct_ : nullptr,
                           settings.recovery_poll ? &recovery_ : nullptr},
                          settings)),
      registers_(platform),
      port_(device_->port() != nullptr ? *device_->port() : registers_),
      core_{platform,
            memory,
            application,
            *device_,
            port_,
            {platform, *device_},
            {port_, memory, settings.descriptors}},
      ring_heap_(memory.map(ring_heap_bytes(memory))) {
    if (settings.protocol == Protocol::Iwarp) {
        manager_ = std::make_unique<ConnectionManager>(
            core_, NetworkInterface{settings.mac, settings.ipv6.value_or(mapped(settings.ip)), settings.vlan},
            *this);
    }
}

void VerbsDriver::start() {
    if (settings_.recovery_poll) {
        core_.platform.set_attention_handler([this] { recovery_.recover(); });
    }
    core_.private_memory.set_layout(port_.open(settings_.mac, settings_.ip));
    core_.platform.set_interrupt_handler([this] {
        device_->serve_interrupt();
        core_.commands.flush();
    });
    device_->prepare(core_.private_memory);
    core_.commands.execute(HostCommand::InitFunction, 0, device_->start());
    if (settings_.protocol == Protocol::Roce && (settings_.ipv6 || settings_.vlan)) {
        set_port_network();
    }
    if (manager_) {
        manager_->start();
    }
}

std::vector<std::string> VerbsDriver::waiting() const {
    std::vector<std::string> lines = core_.commands.waiting();
    if (manager_) {
        manager_->add_waiting(lines);
    }
    if (roce_manager_) {
        roce_manager_->add_waiting(lines);
    }
    return lines;
}

Route VerbsDriver::route_to(QpNumber qp) const {
    return {settings_.mac, settings_.ip, qp == management_qp_ ? kManagementQp : qp};
}

RocePath VerbsDriver::path_to(QpNumber qp) const {
    return {.route = route_to(qp),
            .ipv6 = settings_.ipv6.value_or(IpAddress{}),
            .vlan = settings_.vlan.value_or(0)};
}

Connections& VerbsDriver::connections() { return manager_ ? *manager_ : roce_connections(); }

void VerbsDriver::event_raised(const DeviceEvent& raised) {
    DeviceEvent event = raised;
    if (const auto user = user_qps_.find(event.handle); user != user_qps_.end()) {
        event.handle = qps_.handle(user->second);
    }
    if (event.event == AsyncEvent::Destroyed) {
        if (Qp* const qp = qps_.find(event.handle)) {
            qp->destroyed = true;
        }
    } else if (!(manager_ && manager_->take(event)) && !(roce_manager_ && roce_manager_->take(event))) {
        events_.push_back(event);
    }
    core_.platform.wake(core_.platform.now());
}

std::optional<AsyncReport> VerbsDriver::wait_for_async_event(Duration timeout) {
    return core_.wait_for(timeout, [this]() -> std::optional<AsyncReport> {
        while (!events_.empty()) {
            if (auto report = report_of(take_first(events_))) {
                return report;
            }
        }
        return std::nullopt;
    });
}

std::optional<AsyncReport> VerbsDriver::report_of(const DeviceEvent& event) {
    AsyncReport report{.event = event.event, .cause = event.cause, .vendor_code = event.vendor_code};
    const u32 index = HandleTable<Qp>::index_in(event.handle);
    switch (event.event) {
        case AsyncEvent::DeviceError: return report;
        case AsyncEvent::CqOverflow:
        case AsyncEvent::CqError:
            report.cq = CqNumber{index};
            return cqs_.find(event.handle) != nullptr ? std::optional(report) : std::nullopt;
        case AsyncEvent::SrqLimit:
        case AsyncEvent::SrqEmpty:
        case AsyncEvent::SrqError:
        case AsyncEvent::XrcSrqError:
            report.srq = SrqNumber{index};
            return srqs_.find(event.handle) != nullptr ? std::optional(report) : std::nullopt;
        default: break;
    }
    if (qps_.find(event.handle) == nullptr) {
        return std::nullopt;
    }
    report.qp = qp_number(index);
    if (event.event == AsyncEvent::TerminateReceived && manager_) {
        report.terminate = manager_->terminate_received(index);
    }
    return report;
}

}  // namespace stormsim
