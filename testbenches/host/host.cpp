#include "testbenches/host/host.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "tlm/kernel/time.h"

namespace stormsim {

Host::Host(const sc_core::sc_module_name& name, const HostConfig& config, HostMemory& memory)
    : sc_module(name),
      interrupt_latency_(config.interrupt_latency),
      memory_(memory),
      initiator_("initiator", mmio,
                 [this](void* write, bool ok) { end_bar_write(*static_cast<BarWrite*>(write), ok); }) {
    dma.register_b_transport(this, &Host::access_memory);
    dma.register_nb_transport_fw(this, &Host::complete_at_once<&Host::access_memory>);
    interrupt.register_b_transport(this, &Host::take_interrupt);
    interrupt.register_nb_transport_fw(this, &Host::complete_at_once<&Host::take_interrupt>);
    SC_THREAD(serve_interrupts);
    set_stack_size(kStackBytes);
    SC_THREAD(serve_timer);
    set_stack_size(kStackBytes);
}

void Host::write_bar(u32 offset, std::span<const u8> bytes) {
    alignas(8) std::array<u8, 8> data{};
    if (bytes.size() > data.size()) {
        throw std::invalid_argument("a write to the BAR has at most eight bytes");
    }
    std::ranges::copy(bytes, data.begin());
    BarWrite write;
    initiator_.start(tlm::TLM_WRITE_COMMAND, offset, std::span(data).first(bytes.size()), &write);
    ++stalled_threads_;
    while (!write.done) {
        wait(bar_answered_);
    }
    --stalled_threads_;
    if (!write.ok) {
        throw VerbsError(fmt::format("the chip refused a write to offset {:#x} of its BAR", offset));
    }
}

void Host::set_timer(Duration time, std::function<void()> handler) {
    timer_due_ = time;
    timer_handler_ = std::move(handler);
    timer_expired_.cancel();
    if (time != kForever) {
        timer_expired_.notify(to_sc_time(std::max(time, now()) - now()));
    }
}

Duration Host::now() const { return stormsim::now(); }

void Host::suspend(Duration deadline) {
    if (deadline == kForever) {
        wait(woken_);
    } else {
        wait(to_sc_time(deadline - now()), woken_);
    }
}

void Host::wake(Duration time) { woken_.notify(to_sc_time(time - now())); }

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

void Host::take_interrupt(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    const Duration wait_time = to_duration(delay) + interrupt_latency_;
    interrupts_due_.push_back(now() + wait_time);
    interrupted_.notify(to_sc_time(wait_time));
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

void Host::end_bar_write(BarWrite& write, bool ok) {
    write = {.done = true, .ok = ok};
    if (stalled()) {
        bar_answered_.notify(sc_core::SC_ZERO_TIME);
    }
}

void Host::serve_interrupts() {
    for (;;) {
        if (interrupts_due_.empty()) {
            wait(interrupted_);
        } else if (interrupts_due_.front() > now()) {
            wait(to_sc_time(interrupts_due_.front() - now()));
        } else {
            interrupts_due_.pop_front();
            if (handler_) {
                handler_();
            }
        }
    }
}

void Host::serve_timer() {
    for (;;) {
        if (timer_due_ > now()) {
            wait(timer_expired_);
        } else {
            timer_due_ = kForever;
            std::exchange(timer_handler_, nullptr)();
        }
    }
}

}  // namespace stormsim
