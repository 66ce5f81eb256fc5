#include "tlm/receive/searcher.h"

namespace stormsim {

template <class Wanted>
Searcher::Table::iterator Searcher::find(const Tuple& tuple, FunctionId function, Wanted wanted) {
    for (auto [each, end] = connections_.equal_range(tuple); each != end; ++each) {
        if (each->second.qp.function == function && wanted(each->second)) {
            return each;
        }
    }
    return connections_.end();
}

void Searcher::configure(const Message& message) {
    const ObjectId& qp = message.header.object;
    std::optional<Tuple>& tuple = tuples_[qp];
    if (is<AddConnection>(message)) {
        const TcpPath& path = message.body<AddConnection>().path;
        const Connection added{qp, vlan_of(path)};
        // A new connection may take the tuple of one that lingers.
        const auto old = find(tuple.emplace(path), qp.function,
                              [&](const Connection& each) { return each.vlan == added.vlan; });
        if (old != connections_.end()) {
            connections_.erase(old);
        }
        connections_.emplace(*tuple, added);
        return;
    }
    const auto is_own = [&](const Connection& each) { return each.qp.index == qp.index; };
    const auto found = tuple ? find(*tuple, qp.function, is_own) : connections_.end();
    if (found == connections_.end()) {
        return;
    }
    if (is<StartFraming>(message)) {
        found->second.framing = message.body<StartFraming>();
    } else {
        connections_.erase(found);
    }
}

}  // namespace stormsim
