#include "tlm/kernel/direct_memory.h"

#include <cstring>

#include "tlm/kernel/time.h"

namespace stormsim {
namespace {

bool covers(const tlm::tlm_dmi& grant, const tlm::tlm_generic_payload& payload) {
    const u64 address = payload.get_address();
    return (payload.is_read() ? grant.is_read_allowed() : grant.is_write_allowed()) &&
           address >= grant.get_start_address() && address <= grant.get_end_address() &&
           payload.get_data_length() - 1 <= grant.get_end_address() - address;
}

}  // namespace

std::optional<Duration> DirectMemory::access(tlm::tlm_generic_payload& payload) {
    const tlm::tlm_dmi& grant = covers(latest_, payload) ? latest_ : by_page_[slot_of(payload.get_address())];
    if (!covers(grant, payload)) {
        return std::nullopt;
    }
    u8* const place = grant.get_dmi_ptr() + (payload.get_address() - grant.get_start_address());
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
    if (payload.is_read()) {
        std::memcpy(payload.get_data_ptr(), place, payload.get_data_length());
        return to_duration(grant.get_read_latency());
    }
    std::memcpy(place, payload.get_data_ptr(), payload.get_data_length());
    return to_duration(grant.get_write_latency());
}

void DirectMemory::forget(u64 first, u64 last) {
    const auto revoke = [&](tlm::tlm_dmi& grant) {
        if (grant.get_start_address() <= last && grant.get_end_address() >= first) {
            grant.allow_none();
        }
    };
    revoke(latest_);
    std::ranges::for_each(by_page_, revoke);
}

}  // namespace stormsim
