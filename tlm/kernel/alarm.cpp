#include "tlm/kernel/alarm.h"

namespace stormsim {

Alarm::Alarm(const sc_core::sc_module_name& name, std::function<void()> callback)
    : sc_module(name), callback_(std::move(callback)) {
    SC_METHOD(ring);
    sensitive << event_;
    dont_initialize();
}

}  // namespace stormsim
