#include "tlm/ethernet/traits_table.h"

#include <utility>

namespace stormsim {

void TraitsTable::start_using() {
    if (!std::exchange(is_used_, true)) {
        fabric_.watch([this](const Message& message) { count(message); });
    }
}

void TraitsTable::set(const ObjectId& qp, const SetWireTraits& traits) {
    start_using();
    traits_[qp] = traits;
}

/// Only the storms know which FPDUs are new, and what is done to keys.
void TraitsTable::count(const Message& message) {
    const ObjectId& object = message.header.object;
    const auto set_of_qp = [&](u32 index) {
        return of({index % kMostQps, ObjectType::IwarpQp, object.function}).traits.statistics_set;
    };
    if (is<InboundFpdu>(message)) {
        sets_.count_fpdu(set_of_qp(object.index), message.body<InboundFpdu>().header, true);
    } else if (is<OpenWindow>(message)) {
        sets_.count_bind(set_of_qp(raw(message.body<OpenWindow>().window.owner)));
    } else if (is<InvalidateKey>(message)) {
        sets_.count_invalidation(set_of_qp(raw(message.body<InvalidateKey>().qp)));
    }
}

}  // namespace stormsim
