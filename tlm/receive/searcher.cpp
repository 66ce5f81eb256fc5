#include "tlm/receive/searcher.h"

namespace stormsim {

// A tag with id 0 gives only a priority.
Searcher::Tuple::Tuple(const TcpPath& path)
    : local(path.local),
      remote(path.remote),
      ports_and_vlan((u64{path.tagged ? path.vlan & 0xfffU : 0} << 32U) | (u64{path.local_port} << 16U) |
                     path.remote_port) {}

void Searcher::configure(const Message& message) {
    if (is<EnableRawQueue>(message)) {
        has_raw_queue_ = message.body<EnableRawQueue>().enabled;
        return;
    }
    const ObjectId& qp = message.header.object;
    std::optional<Tuple>& tuple = tuples_[qp];
    if (is<AddConnection>(message)) {
        tuple.emplace(message.body<AddConnection>().path);
        connections_[*tuple] = {qp};
        return;
    }
    // A new connection may have taken the tuple of one that lingers.
    const auto found = tuple ? connections_.find(*tuple) : connections_.end();
    if (found == connections_.end() || found->second.qp.index != qp.index) {
        return;
    }
    if (is<StartFraming>(message)) {
        found->second.framing = message.body<StartFraming>();
    } else {
        connections_.erase(found);
    }
}

const Searcher::Connection* Searcher::find(const TcpPath& path) const {
    const auto found = connections_.find(Tuple(path));
    return found == connections_.end() ? nullptr : &found->second;
}

}  // namespace stormsim
