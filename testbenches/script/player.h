#pragma once

#include <deque>
#include <map>

#include "testbenches/script/abilities.h"
#include "testbenches/script/reference.h"
#include "testbenches/system/testbed.h"
#include "testbenches/workload/request_observer.h"

namespace stormsim::script {

/// Host software that carries out a script's steps through the verbs, and notes what it sees. It judges
/// nothing.
class Player {
  public:
    /// `on_completion` is called for each one that it polls.
    Player(const Script& script, const SystemConfig& config, Testbed& testbed, RequestObserver* observer,
           std::function<void(const SeenCompletion&)> on_completion);

    /// Makes the regions, with the reference's contents, and the queues, and starts to poll.
    void set_up(const Reference& reference);
    /// Any step but a Wait. False if the driver refuses it.
    [[nodiscard]] bool play(u32 index);
    /// What it has seen since the last call.
    Observation take_observation();

  private:
    struct End {
        QpNumber number{};
        std::deque<u32> unconfirmed;  ///< Requests that the observer has not heard the end of
        u32 posted = 0;
        bool is_passive = false;  ///< Left in ReadyToReceive
        /// What a completed receive vouches for besides its own bytes: the Writes before each Send.
        std::deque<std::vector<Span>> writes_before_send{1};
    };

    struct Leased {
        Key key{};  ///< Before its first term
        std::vector<HostAddress> pages;
        KeyChange change;
    };

    static constexpr u32 kTagMask = 0xff;

    [[nodiscard]] Key key_of(Term term) const;
    [[nodiscard]] Sge sge_of(const Span& span) const;
    [[nodiscard]] std::vector<Sge> sges_of(const Step& step) const;
    PostResult post_receive(u32 index);
    PostResult post_request(u32 index);
    bool reload(const Step& step);
    void deregister(u32 region);

    // player_objects.cpp
    PdNumber pd(u32 node, u32 number);
    XrcDomain domain(u32 node, u32 number);
    [[nodiscard]] Access granted(Access access) const;
    void make_regions(const Reference& reference);
    void make_leases();
    std::map<u32, CqNumber> make_cqs(u32 node);
    void make_queues();

    // player_sightings.cpp
    void poll(u32 node);
    void confirm(const SeenCompletion& seen);
    void note(u32 node, const Completion& completion);
    void look_at_memory(SeenCompletion& seen);
    void reuse_source(const Step& step);
    void invert(const Span& span);
    void look(const Span& span, std::vector<Sighting>& sightings);
    void read(u32 region, i64 offset, std::span<u8> bytes);

    // qp_states.cpp
    [[nodiscard]] QpType type_of(u32 qp, u32 node) const;
    [[nodiscard]] stormsim::QpEnd end_of(u32 qp, u32 node) const { return {node, ends_[qp][node].number}; }
    bool change_state(u32 index);
    void resume(u32 index);
    void reconnect(const Step& step);
    void ready_to_receive(u32 qp, u32 node);
    void ready_to_send(u32 qp, u32 node);

    const Script& script_;
    Protocol protocol_;
    std::array<Abilities, kEnds> abilities_;
    std::array<bool, kEnds> moderated_;  ///< Such a node polls a CQ only when it is notified
    Testbed& testbed_;
    RequestObserver* observer_;
    std::function<void(const SeenCompletion&)> on_completion_;
    std::vector<Sge> regions_;
    std::vector<Leased> leases_;
    std::vector<SrqNumber> shared_queues_;
    std::vector<std::array<End, kEnds>> ends_;
    std::array<std::map<u32, PdNumber>, kEnds> pds_;
    std::array<std::map<QpNumber, u32>, kEnds> connections_;
    std::array<std::map<u32, XrcDomain>, kEnds> domains_;
    Observation seen_;
    u32 steps_begun_ = 0;

    // Software inverts memory that the chip has given back, so that a late fetch from it shows as wrong data.
    std::vector<Span> reused_;
    std::vector<bool> may_reuse_;  ///< By region: no inline payload comes from it
    std::vector<bool> inverted_;   ///< By region
};

}  // namespace stormsim::script
