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
        std::optional<StartFraming> framing{};
    };

    /// Takes any message of Lane::Searcher.
    void configure(const Message& message);

    [[nodiscard]] const Connection* find(const TcpPath& path) const;
    [[nodiscard]] bool has_raw_queue() const { return has_raw_queue_; }
    [[nodiscard]] bool is_unused() const { return !has_raw_queue_ && connections_.empty(); }

  private:
    struct Tuple {
        IpAddress local;
        IpAddress remote;
        u64 ports_and_vlan;

        explicit Tuple(const TcpPath& path);
        bool operator==(const Tuple&) const = default;
    };

    struct TupleHash {
        std::size_t operator()(const Tuple& tuple) const {
            return (tuple.remote.low * 0x9e3779b97f4a7c15U) ^ tuple.ports_and_vlan;
        }
    };

    std::unordered_map<Tuple, Connection, TupleHash> connections_;
    ObjectTable<std::optional<Tuple>> tuples_;
    bool has_raw_queue_ = false;
};

}  // namespace stormsim
