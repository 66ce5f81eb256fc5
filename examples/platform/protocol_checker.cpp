#include "protocol_checker.h"

#include <algorithm>
#include <utility>

namespace example {
namespace {

using sc_core::sc_time;
using sc_core::sc_time_stamp;

bool is_ignorable(const tlm::tlm_phase& phase) { return phase > tlm::END_RESP; }

std::vector<unsigned char> copy_of(const unsigned char* bytes, unsigned length) {
    return {bytes, bytes + (bytes == nullptr ? 0 : length)};
}

}  // namespace

ProtocolChecker::Attributes::Attributes(const Payload& payload)
    : command(payload.get_command()),
      data(payload.get_data_ptr()),
      length(payload.get_data_length()),
      streaming_width(payload.get_streaming_width()),
      enables(payload.get_byte_enable_ptr()),
      enable_values(copy_of(enables, payload.get_byte_enable_length())),
      written(copy_of(data, payload.is_write() ? length : 0)) {}

ProtocolChecker::ProtocolChecker(const sc_core::sc_module_name& name) : sc_module(name) {
    in_.bind(static_cast<tlm::tlm_fw_transport_if<>&>(*this));
    out_.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
}

void ProtocolChecker::join(tlm::tlm_initiator_socket<>& initiator, tlm::tlm_target_socket<>& target) {
    initiator.bind(in_);
    out_.bind(target);
}

void ProtocolChecker::b_transport(Payload& payload, sc_time& delay) {
    require(sc_core::sc_get_current_process_handle().proc_kind() != sc_core::SC_METHOD_PROC_,
            "b_transport is called from a method process");
    open(payload, tlm::UNINITIALIZED_PHASE, delay);
    const Transaction first = open_.at(&payload);
    out_->b_transport(payload, delay);
    open_.erase(&payload);
    check_unchanged(first.attributes, payload);
    require(sc_time_stamp() + delay >= first.time, "the transaction's time goes back");
    require(payload.get_response_status() != tlm::TLM_INCOMPLETE_RESPONSE, "the response has no status");
}

tlm::tlm_sync_enum ProtocolChecker::nb_transport_fw(Payload& payload, tlm::tlm_phase& phase, sc_time& delay) {
    return transport(Path::Forward, payload, phase, delay);
}

tlm::tlm_sync_enum ProtocolChecker::nb_transport_bw(Payload& payload, tlm::tlm_phase& phase, sc_time& delay) {
    return transport(Path::Backward, payload, phase, delay);
}

bool ProtocolChecker::get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) {
    const std::uint64_t address = payload.get_address();
    const bool granted = out_->get_direct_mem_ptr(payload, dmi);
    require(!granted || dmi.get_dmi_ptr() != nullptr, "DMI is granted without a pointer");
    require(dmi.get_start_address() <= address && address <= dmi.get_end_address(),
            "the DMI range lacks the address that was asked for");
    return granted;
}

void ProtocolChecker::invalidate_direct_mem_ptr(sc_dt::uint64 first, sc_dt::uint64 last) {
    in_->invalidate_direct_mem_ptr(first, last);
}

unsigned ProtocolChecker::transport_dbg(Payload& payload) {
    const unsigned length = payload.get_data_length();
    const unsigned moved = out_->transport_dbg(payload);
    require(moved <= length, "a debug transfer is longer than was asked for");
    return moved;
}

tlm::tlm_sync_enum ProtocolChecker::transport(Path path, Payload& payload, tlm::tlm_phase& phase,
                                              sc_time& delay) {
    check_call(path, payload, phase, delay);
    const tlm::tlm_phase sent = phase;
    const tlm::tlm_sync_enum reply = pass_on(path, payload, phase, delay);
    check_return(payload, sent, reply, phase, delay);
    return reply;
}

/// With the rules that hold for any non-blocking call, whatever its phase.
tlm::tlm_sync_enum ProtocolChecker::pass_on(Path path, Payload& payload, tlm::tlm_phase& phase,
                                            sc_time& delay) {
    const Path outer = std::exchange(calling_, path);
    require(outer == Path::None || outer == path,
            "nb_transport is called from inside one on the opposite path");
    const auto before = std::make_pair(phase, delay);
    const auto delta = sc_core::sc_delta_count();
    const tlm::tlm_sync_enum reply = path == Path::Forward ? out_->nb_transport_fw(payload, phase, delay)
                                                           : in_->nb_transport_bw(payload, phase, delay);
    calling_ = outer;
    require(sc_core::sc_delta_count() == delta, "nb_transport waits");
    if (reply == tlm::TLM_ACCEPTED) {
        require(phase == before.first && delay == before.second,
                "TLM_ACCEPTED comes with a changed phase or delay");
    }
    return reply;
}

void ProtocolChecker::check_call(Path path, const Payload& payload, const tlm::tlm_phase& phase,
                                 const sc_time& delay) {
    require(payload.has_mm() && payload.get_ref_count() > 0,
            "the payload has no memory manager or no reference");
    const bool is_initiators = phase == tlm::BEGIN_REQ || phase == tlm::END_RESP;
    const bool is_targets = phase == tlm::END_REQ || phase == tlm::BEGIN_RESP;
    if (!require(is_ignorable(phase) || (path == Path::Forward ? is_initiators : is_targets),
                 "the phase is not one for this path")) {
        return;
    }
    if (phase == tlm::BEGIN_REQ) {
        require(std::exchange(requesting_, &payload) == nullptr,
                "a request begins before the last one has ended");
        open(payload, phase, delay);
    } else {
        advance(payload, phase, delay);
    }
}

void ProtocolChecker::check_return(const Payload& payload, const tlm::tlm_phase& sent,
                                   tlm::tlm_sync_enum reply, const tlm::tlm_phase& phase,
                                   const sc_time& delay) {
    if (reply == tlm::TLM_ACCEPTED) {
        return;
    }
    if (reply == tlm::TLM_UPDATED) {
        const bool follows = sent == tlm::BEGIN_REQ ? phase == tlm::END_REQ || phase == tlm::BEGIN_RESP
                                                    : sent == tlm::BEGIN_RESP && phase == tlm::END_RESP;
        if (require(follows, "TLM_UPDATED comes with a phase that does not follow")) {
            advance(payload, phase, delay);
        }
        return;
    }
    // TLM_COMPLETED stands for the phases that are left, and is bound by their rules.
    if (sent == tlm::BEGIN_REQ) {
        advance(payload, tlm::BEGIN_RESP, delay);
    }
    if (sent != tlm::END_RESP && require(sent == tlm::BEGIN_REQ || sent == tlm::BEGIN_RESP,
                                         "TLM_COMPLETED comes before any response")) {
        advance(payload, tlm::END_RESP, delay);
    }
}

void ProtocolChecker::open(const Payload& payload, const tlm::tlm_phase& phase, const sc_time& delay) {
    ++transactions_;
    const Attributes attributes(payload);
    require(open_.count(&payload) == 0, "the payload is still in use");
    require(attributes.command == tlm::TLM_IGNORE_COMMAND ||
                (attributes.data != nullptr && attributes.length > 0),
            "the request has no data");
    require(attributes.streaming_width > 0, "the streaming width is zero");
    const std::vector<unsigned char>& enables = attributes.enable_values;
    const auto is_enable = [](unsigned char value) {
        return value == TLM_BYTE_ENABLED || value == TLM_BYTE_DISABLED;
    };
    require(attributes.enables == nullptr ||
                (!enables.empty() && std::all_of(enables.begin(), enables.end(), is_enable)),
            "the byte enables are not valid");
    require(payload.get_response_status() == tlm::TLM_INCOMPLETE_RESPONSE,
            "the request has a response status");
    require(!payload.is_dmi_allowed(), "the request has the DMI hint set");
    open_.insert_or_assign(&payload, Transaction{attributes, phase, sc_time_stamp() + delay});
}

/// For any phase but BEGIN_REQ, whether it comes with a call or a return.
void ProtocolChecker::advance(const Payload& payload, const tlm::tlm_phase& phase, const sc_time& delay) {
    const auto found = open_.find(&payload);
    if (!require(found != open_.end() && found->second.phase != tlm::UNINITIALIZED_PHASE,
                 "the phase belongs to no non-blocking transaction")) {
        return;
    }
    Transaction& transaction = found->second;
    require(sc_time_stamp() + delay >= transaction.time, "the transaction's time goes back");
    transaction.time = sc_time_stamp() + delay;
    // An initiator that ends a transaction on the return path may have freed its payload.
    if (phase != tlm::END_RESP) {
        check_unchanged(transaction.attributes, payload);
    }
    if (is_ignorable(phase) ||
        !require(phase == tlm::END_RESP ? transaction.phase == tlm::BEGIN_RESP : transaction.phase < phase,
                 "the phase is out of order")) {
        return;
    }
    transaction.phase = phase;
    if (requesting_ == &payload) {
        requesting_ = nullptr;
    }
    if (phase == tlm::BEGIN_RESP) {
        require(payload.get_response_status() != tlm::TLM_INCOMPLETE_RESPONSE, "the response has no status");
        require(std::exchange(responding_, &payload) == nullptr,
                "a response begins before the last one has ended");
    } else if (phase == tlm::END_RESP) {
        responding_ = responding_ == &payload ? nullptr : responding_;
        open_.erase(found);
    }
}

void ProtocolChecker::check_unchanged(const Attributes& first, const Payload& payload) {
    const Attributes now(payload);
    require(now.command == first.command, "the command has changed");
    require(
        now.data == first.data && now.length == first.length && now.streaming_width == first.streaming_width,
        "the data's pointer, length or streaming width has changed");
    require(now.enables == first.enables && now.enable_values == first.enable_values,
            "the byte enables have changed");
    require(now.written == first.written, "the data of a write has changed");
}

bool ProtocolChecker::require(bool rule_holds, const char* violation) {
    if (!rule_holds) {
        violations_.push_back(sc_time_stamp().to_string() + ": " + violation);
    }
    return rule_holds;
}

}  // namespace example
