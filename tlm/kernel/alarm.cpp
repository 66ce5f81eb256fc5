#include "tlm/kernel/alarm.h"

namespace stormsim {

Alarm::Alarm(const char* name, std::function<void()> callback) : sc_object(name) {
    for (sc_object* outer = get_parent_object(); outer != nullptr && agenda_ == nullptr;
         outer = outer->get_parent_object()) {
        agenda_ = dynamic_cast<Agenda*>(outer);
    }
    if (agenda_ == nullptr) {
        own_agenda_ = std::make_unique<Agenda>(sc_core::sc_gen_unique_name("agenda"));
        agenda_ = own_agenda_.get();
    }
    number_ = agenda_->add(std::move(callback));
}

}  // namespace stormsim
