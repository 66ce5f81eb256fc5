#pragma once

// Each case provokes something through the whole chip, and lists the entries of the vendor's rdma_constants.h
// that must then be seen. The numbers are written out, and owe nothing to models/hsi/everest.

#include <string>

#include "testbenches/conformance/bench.h"

namespace stormsim::conformance {

enum class Kind : u8 { Opcode, Ramrod, Event, Completion, Terminate, EventType, Source, Queue, Constant };

/// In place of a code: the vendor's 0 means here that no Terminate is sent.
inline constexpr u32 kNoTerminate = ~u32{0};

struct Fact {
    Kind kind;
    std::string name;  ///< The vendor's, less the prefix of its kind
    u32 number;
    u32 by_default = 0;  ///< Of a terminate code: what is sent without `iwarp.terminate_codes = vendor`
};

inline Fact event(const std::string& name, u32 number) { return {Kind::Event, name, number}; }
inline Fact completion(const std::string& name, u32 number) { return {Kind::Completion, name, number}; }
inline Fact succeeded() { return completion("RDMA_CQE_STATUS_OK", 0); }
inline Fact constant(const std::string& name, u32 number) { return {Kind::Constant, name, number}; }
inline Fact term(const std::string& name, u32 number, std::optional<u32> by_default = {}) {
    return {Kind::Terminate, name, number, by_default.value_or(number)};
}

struct Case {
    std::string name;
    /// An event type, source or queue is that of the event before it in this list.
    std::vector<Fact> facts;
    std::function<void(Bench&)> provoke;
    std::function<void(SystemConfig&)> configure{};
    /// Setting RTL up takes most of a case's time, so those that differ only in a refusal go without.
    bool lock_step = true;
};
using Cases = std::vector<Case>;

inline Cases joined(std::initializer_list<Cases> parts) {
    Cases all;
    for (const Cases& part : parts) {
        all.insert(all.end(), part.begin(), part.end());
    }
    return all;
}

template <class Value, class Change>
Value with(Value value, Change change) {
    change(value);
    return value;
}

struct BadSge {
    std::string fault;
    std::function<Sge(Bench&)> make;
};
/// One for each check of an SGE: key, bounds, rights, PD and wrap.
const std::array<BadSge, 5>& bad_sges();

/// A request that would succeed, for a case to spoil before the QP is made.
struct KeyRequest {
    SendOpcode opcode;
    Key key;
    KeyChange change;
    std::vector<HostAddress> pages{};
};
KeyRequest sound_bind(Bench& bench);
KeyRequest sound_registration(Bench& bench);
void connect_and_post(Bench& bench, KeyRequest request);

Cases connection_cases();
Cases key_cases();
Cases peer_cases();
Cases port_cases();
Cases queue_cases();

const Cases& all_cases();

}  // namespace stormsim::conformance
