#pragma once

#include <optional>
#include <unordered_map>

#include "models/context/messages.h"
#include "models/context/object_table.h"

namespace stormsim {

/// Finds the QP that a TCP segment belongs to. Its table is on chip and has room for every QP.
class Searcher {
  public:
    struct Connection {
        ObjectId qp{};
        u16 vlan = 0;
        std::optional<StartFraming> framing{};
    };

    /// Takes AddConnection, StartFraming and RemoveConnection.
    void configure(const Message& message);

    /// The connections that have this path's addresses and ports, on any VLAN and of any function.
    [[nodiscard]] auto candidates(const TcpPath& path) const { return connections_.equal_range(Tuple(path)); }
    [[nodiscard]] bool is_empty() const { return connections_.empty(); }

    /// A tag with id 0 gives only a priority.
    static u16 vlan_of(const TcpPath& path) { return path.tagged ? path.vlan & 0xfffU : 0; }

  private:
    struct Tuple {
        IpAddress local;
        IpAddress remote;
        u32 ports;

        explicit Tuple(const TcpPath& path)
            : local(path.local),
              remote(path.remote),
              ports((u32{path.local_port} << 16U) | path.remote_port) {}
        bool operator==(const Tuple&) const = default;
    };

    struct TupleHash {
        std::size_t operator()(const Tuple& tuple) const {
            return (tuple.remote.low * 0x9e3779b97f4a7c15U) ^ tuple.ports;
        }
    };

    using Table = std::unordered_multimap<Tuple, Connection, TupleHash>;

    template <class Wanted>
    Table::iterator find(const Tuple& tuple, FunctionId function, Wanted wanted);

    Table connections_;
    ObjectTable<std::optional<Tuple>> tuples_;
};

}  // namespace stormsim
