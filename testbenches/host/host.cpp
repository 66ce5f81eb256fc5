#include "testbenches/host/host.h"

#include <fmt/core.h>
#include <sysc/kernel/sc_spawn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "models/hsi/i40iw/bar.h"
#include "models/hsi/qed/bar.h"
#include "tlm/kernel/time.h"
#include "tlm/pcie/dma_request.h"

namespace stormsim {

HostFunction::HostFunction(Host& host, FunctionId function) : host_(host), function_(function) {
    sc_core::sc_spawn_options options;
    options.set_stack_size(Host::kStackBytes);
    sc_core::sc_spawn([this] { serve_interrupts(); }, sc_core::sc_gen_unique_name("interrupts"), &options);
    sc_core::sc_spawn([this] { serve_timer(); }, sc_core::sc_gen_unique_name("timer"), &options);
}

HostFunction& HostFunction::as_function(FunctionId function) {
    if (raw(function) >= i40iw::bar::kFunctions) {
        throw VerbsError(fmt::format("the chip has no function {}", raw(function)));
    }
    if (function == FunctionId{0}) {
        return host_;
    }
    return host_.virtual_functions_.try_emplace(function, host_, function).first->second;
}

Platform& HostFunction::with_own_timer() {
    return *other_timers_.emplace_back(std::make_unique<HostFunction>(host_, function_));
}

u64 HostFunction::address_of(u32 offset) const {
    if (function_ != FunctionId{0} && offset >= i40iw::bar::kWindowBytes) {
        throw VerbsError(fmt::format("offset {:#x} is outside a virtual function's BAR", offset));
    }
    return i40iw::bar::window_of(function_) + offset;
}

void HostFunction::write_bar(u32 offset, std::span<const u8> bytes) {
    alignas(8) std::array<u8, qed::bar::kCombinedBytes> data{};
    if (bytes.size() > data.size()) {
        throw std::invalid_argument("a write to the BAR has at most 64 bytes");
    }
    std::ranges::copy(bytes, data.begin());
    host_.access_bar(tlm::TLM_WRITE_COMMAND, address_of(offset), std::span(data).first(bytes.size()));
}

u32 HostFunction::read_bar(u32 offset) {
    u32 value = 0;
    host_.access_bar(tlm::TLM_READ_COMMAND, address_of(offset),
                     {reinterpret_cast<u8*>(&value), sizeof value});
    return value;
}

void HostFunction::set_timer(Duration time, std::function<void()> handler) {
    timer_due_ = time;
    timer_handler_ = std::move(handler);
    timer_expired_.cancel();
    if (time != kForever) {
        Timetable::get().notify_at(timer_expired_, std::max(time, now()));
    }
}

Duration HostFunction::now() const { return stormsim::now(); }

void HostFunction::suspend(Duration deadline) {
    if (deadline == kForever) {
        sc_core::wait(woken_);
    } else {
        sc_core::wait(annotation_of(deadline), woken_);
    }
}

void HostFunction::wake(Duration time) { Timetable::get().notify_at(woken_, time); }

void HostFunction::interrupt_at(Duration time) {
    interrupts_due_.push_back(time);
    Timetable::get().notify_at(interrupted_, time);
}

void HostFunction::serve_interrupts() {
    for (;;) {
        if (interrupts_due_.empty()) {
            sc_core::wait(interrupted_);
        } else if (interrupts_due_.front() > now()) {
            wait_until(interrupts_due_.front());
        } else {
            interrupts_due_.pop_front();
            if (handler_) {
                handler_();
            }
        }
    }
}

void HostFunction::serve_timer() {
    for (;;) {
        if (timer_due_ > now()) {
            sc_core::wait(timer_expired_);
        } else {
            timer_due_ = kForever;
            std::exchange(timer_handler_, nullptr)();
        }
    }
}

Host::Host(const sc_core::sc_module_name& name, const HostConfig& config, HostMemory& memory)
    : sc_module(name),
      HostFunction(*this, FunctionId{0}),
      interrupt_latency_(config.interrupt_latency),
      memory_(memory),
      initiator_("initiator", mmio,
                 [this](void* access, bool ok) { end_bar_access(*static_cast<BarAccess*>(access), ok); }) {
    dma.register_b_transport(this, &Host::access_and_offer_memory);
    dma.register_get_direct_mem_ptr(this, &Host::lend_memory);
    memory_.on_recall([this](HostAddress first, u64 bytes) {
        dma->invalidate_direct_mem_ptr(raw(first), raw(first) + bytes - 1);
    });
    dma.register_nb_transport_fw(this, &Host::complete_at_once<&Host::access_memory>);
    interrupt.register_b_transport(this, &Host::take_interrupt);
    interrupt.register_nb_transport_fw(this, &Host::complete_at_once<&Host::take_interrupt>);
}

void Host::set_attention_handler(const std::function<void()>& handler) {
    attention_ = std::make_unique<HostFunction>(*this, FunctionId{0});
    attention_->set_interrupt_handler(handler);
}

void Host::access_bar(tlm::tlm_command command, u64 address, std::span<u8> data) {
    BarAccess access;
    initiator_.start(command, address, data, &access);
    ++stalled_threads_;
    while (!access.done) {
        wait(bar_answered_);
    }
    --stalled_threads_;
    if (!access.ok) {
        throw VerbsError(fmt::format("the chip refused a {} offset {:#x} of its BAR",
                                     command == tlm::TLM_READ_COMMAND ? "read of" : "write to", address));
    }
}

void Host::end_bar_access(BarAccess& access, bool ok) {
    access = {.done = true, .ok = ok};
    if (stalled()) {
        Timetable::get().notify_at(bar_answered_, now());
    }
}

void Host::access_memory(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) {
    const HostAddress address{payload.get_address()};
    const std::span<u8> bytes(payload.get_data_ptr(), payload.get_data_length());
    if (payload.get_byte_enable_ptr() != nullptr) {
        payload.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
        return;
    }
    const bool ok = payload.is_read() ? memory_.read(address, bytes)
                                      : !payload.is_write() || memory_.write(address, bytes);
    payload.set_response_status(ok ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

void Host::access_and_offer_memory(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    access_memory(payload, delay);
    payload.set_dmi_allowed(memory_.can_lend(HostAddress{payload.get_address()}, payload.is_write()));
}

bool Host::lend_memory(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& grant) {
    const HostAddress address{payload.get_address()};
    grant.set_start_address(raw(address));
    grant.set_end_address(raw(address));
    grant.set_granted_access(payload.is_write() ? tlm::tlm_dmi::DMI_ACCESS_WRITE
                                                : tlm::tlm_dmi::DMI_ACCESS_READ);
    if (!memory_.can_lend(address, payload.is_write())) {
        return false;
    }
    const HostMemory::Loan loan = memory_.lend(address);
    grant.set_start_address(raw(loan.first));
    grant.set_end_address(raw(loan.first) + loan.bytes.size() - 1);
    grant.set_dmi_ptr(const_cast<u8*>(loan.bytes.data()));
    if (memory_.can_lend(address, true)) {
        grant.allow_read_write();
    }
    return true;
}

void Host::take_interrupt(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    const auto function = static_cast<FunctionId>(payload.get_address() / kInterruptStride);
    const Duration time = time_of(delay) + interrupt_latency_;
    u32 data = 0;
    std::memcpy(&data, payload.get_data_ptr(), std::min<std::size_t>(payload.get_data_length(), sizeof data));
    if (data == kAttentionData && attention_) {
        attention_->interrupt_at(time);
    } else if (function == FunctionId{0}) {
        interrupt_at(time);
    } else if (const auto found = virtual_functions_.find(function); found != virtual_functions_.end()) {
        found->second.interrupt_at(time);
    }
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

}  // namespace stormsim
