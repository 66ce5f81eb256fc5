#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <cstring>
#include <systemc>
#include <tlm>
#include <vector>

namespace example {

/// A loosely timed memory with DMI. Its socket turns non-blocking calls into blocking ones.
class Ram : public sc_core::sc_module {
  public:
    tlm_utils::simple_target_socket<Ram> socket{"socket"};

    Ram(const sc_core::sc_module_name& name, std::size_t bytes) : sc_module(name), bytes_(bytes) {
        socket.register_b_transport(this, &Ram::transport);
        socket.register_get_direct_mem_ptr(this, &Ram::grant);
    }

    unsigned char* data() { return bytes_.data(); }

  private:
    void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
        const std::uint64_t address = payload.get_address();
        const unsigned length = payload.get_data_length();
        if (address >= bytes_.size() || length > bytes_.size() - address) {
            return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
        }
        if (payload.get_byte_enable_ptr() != nullptr) {
            return payload.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
        }
        if (payload.get_streaming_width() < length) {
            return payload.set_response_status(tlm::TLM_BURST_ERROR_RESPONSE);
        }
        if (payload.is_read()) {
            std::memcpy(payload.get_data_ptr(), &bytes_[address], length);
        } else if (payload.is_write()) {
            std::memcpy(&bytes_[address], payload.get_data_ptr(), length);
        }
        delay += latency_;
        payload.set_dmi_allowed(true);
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }

    bool grant(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& dmi) {
        dmi.set_dmi_ptr(bytes_.data());
        dmi.set_start_address(0);
        dmi.set_end_address(bytes_.size() - 1);
        dmi.allow_read_write();
        dmi.set_read_latency(latency_);
        dmi.set_write_latency(latency_);
        return true;
    }

    std::vector<unsigned char> bytes_;
    sc_core::sc_time latency_{10, sc_core::SC_NS};
};

}  // namespace example
