#include "tlm/pcie/bar_window.h"

#include <cstring>
#include <utility>

#include "models/hsi/i40iw/bar.h"
#include "models/hsi/qed/bar.h"

namespace stormsim {
namespace {

tlm::tlm_response_status verdict_on(const tlm::tlm_generic_payload& payload) {
    const unsigned bytes = payload.get_data_length();
    if (!payload.is_write() && !payload.is_read()) {
        return tlm::TLM_COMMAND_ERROR_RESPONSE;
    }
    if (payload.get_address() >= u64{i40iw::bar::kFunctions} * i40iw::bar::kWindowBytes) {
        return tlm::TLM_ADDRESS_ERROR_RESPONSE;
    }
    if (payload.get_byte_enable_ptr() != nullptr) {
        return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
    }
    const bool is_piece = payload.is_write() && qed::bar::is_direct_piece(payload.get_address(), bytes);
    if ((bytes != 4 && bytes != 8 && !is_piece) || payload.get_streaming_width() < bytes) {
        return tlm::TLM_BURST_ERROR_RESPONSE;
    }
    return tlm::TLM_OK_RESPONSE;
}

}  // namespace

BarWindow::BarWindow(const sc_core::sc_module_name& name, u32 credits, Wires wires)
    : sc_module(name), credits_(credits), wires_(std::move(wires)) {
    from_host.register_nb_transport_fw(this, &BarWindow::nb_transport);
}

tlm::tlm_sync_enum BarWindow::nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                           sc_core::sc_time& delay) {
    if (phase == tlm::END_RESP) {
        end_response(time_of(delay));
        resume_.ring_at(response_ended_);
        return tlm::TLM_COMPLETED;
    }
    if (phase != tlm::BEGIN_REQ) {
        return tlm::TLM_ACCEPTED;
    }
    if (stalled_.empty() && can_accept() && time_of(delay) == now()) {
        if (accept(payload)) {
            return tlm::TLM_COMPLETED;
        }
        phase = tlm::END_REQ;
        return tlm::TLM_UPDATED;
    }
    // The initiator's own reference keeps the payload alive until our response.
    stalled_.push_back({&payload, time_of(delay)});
    if (credits_ > 0) {
        resume_.ring_at(stalled_.back().since);
    }
    return tlm::TLM_ACCEPTED;
}

bool BarWindow::accept(tlm::tlm_generic_payload& payload) {
    payload.set_response_status(verdict_on(payload));
    if (!payload.is_response_ok()) {
        return true;
    }
    --credits_;
    const Duration arrival = wires_.request(payload);
    if (in_flight_.empty()) {
        arrival_.ring_at(arrival);
    }
    const u32 bytes = payload.get_data_length();
    const bool splits = payload.is_write() && qed::bar::is_direct_piece(payload.get_address(), bytes);
    for (u32 done = 0; done < bytes;) {
        BarWrite write{.offset = payload.get_address() + done, .bytes = bytes, .continues = done > 0};
        if (splits) {
            write.bytes = write.offset % 8 == 0 && bytes - done >= 8 ? 8 : 4;
        }
        if (payload.is_write()) {
            std::memcpy(&write.value, payload.get_data_ptr() + done, write.bytes);
        }
        done += write.bytes;
        in_flight_.push_back({arrival, write, payload.is_read() ? &payload : nullptr, done == bytes});
    }
    return payload.is_write();
}

void BarWindow::answer(tlm::tlm_generic_payload& read) {
    for (unsigned done = 0; done < read.get_data_length(); done += sizeof(u32)) {
        const u32 word = read_(read.get_address() + done);
        std::memcpy(read.get_data_ptr() + done, &word, sizeof word);
    }
    answered_.push_back(&read);
    wires_.complete(read.get_data_length());
}

void BarWindow::completed() {
    ++completed_;
    resume_.ring_at(now());
}

void BarWindow::respond(tlm::tlm_generic_payload& payload) {
    tlm::tlm_phase phase = tlm::BEGIN_RESP;
    sc_core::sc_time delay = annotation_of(now());
    awaits_end_response_ = true;
    if (from_host->nb_transport_bw(payload, phase, delay) != tlm::TLM_ACCEPTED) {
        end_response(time_of(delay));
    }
}

void BarWindow::end_response(Duration time) {
    awaits_end_response_ = false;
    response_ended_ = time;
}

void BarWindow::resume_host() {
    for (; completed_ > 0 && can_respond(); --completed_) {
        respond(*answered_.front());
        answered_.pop_front();
    }
    while (!stalled_.empty() && can_accept()) {
        if (now() < stalled_.front().since) {
            return resume_.ring_at(stalled_.front().since);
        }
        tlm::tlm_generic_payload& payload = *stalled_.front().payload;
        stalled_.pop_front();
        if (accept(payload)) {
            respond(payload);
        } else {
            tlm::tlm_phase phase = tlm::END_REQ;
            sc_core::sc_time delay = annotation_of(now());
            from_host->nb_transport_bw(payload, phase, delay);
        }
    }
    if (response_ended_ > now()) {
        resume_.ring_at(response_ended_);
    }
}

void BarWindow::deliver() {
    while (!chip_is_full_ && !in_flight_.empty()) {
        if (in_flight_.front().arrival > now()) {
            arrival_.ring_at(in_flight_.front().arrival);
            break;
        }
        if (in_flight_.front().read != nullptr) {
            answer(*in_flight_.front().read);
        } else {
            chip_is_full_ = !to_chip.send(in_flight_.front().write);
        }
        if (!chip_is_full_) {
            retire_front();
        }
    }
    resume_host();
}

void BarWindow::taken() {
    chip_is_full_ = false;
    retire_front();
    arrival_.ring_at(now());
}

void BarWindow::retire_front() {
    credits_ += in_flight_.front().is_last ? 1 : 0;
    in_flight_.pop_front();
}

}  // namespace stormsim
