#include "examples/platform/protocol_checker.h"

#include <gmock/gmock.h>
#include <sysc/kernel/sc_spawn.h>

#include <span>

#include "testbenches/library/testing/foreign_peers.h"

namespace stormsim::foreign {
namespace {

using tlm::BEGIN_REQ, tlm::END_REQ, tlm::BEGIN_RESP, tlm::END_RESP;
using tlm::TLM_ACCEPTED, tlm::TLM_UPDATED, tlm::TLM_COMPLETED;

DECLARE_EXTENDED_PHASE(IGNORABLE);

/// Plays both sides of one checker. Each call is told what its callee answers.
class Puppets : public sc_core::sc_module, tlm::tlm_mm_interface {
  public:
    struct Answer {
        tlm::tlm_sync_enum reply = TLM_ACCEPTED;
        tlm::tlm_phase phase{};  ///< If it changes
        double added_ns = 0;
    };

    example::ProtocolChecker checker{"checker"};
    Transfer a{tlm::TLM_WRITE_COMMAND, 64, {1, 2, 3, 4}};
    Transfer b{tlm::TLM_READ_COMMAND, 64, {0, 0, 0, 0}};
    /// What the next callee does besides.
    std::function<void()> meanwhile;
    bool sets_status = true;
    tlm::tlm_dmi dmi;
    tlm_utils::simple_initiator_socket<Puppets> initiator{"initiator"};

    explicit Puppets(const sc_core::sc_module_name& name) : sc_module(name) {
        initiator.register_nb_transport_bw(this, &Puppets::answer);
        target_.register_nb_transport_fw(this, &Puppets::answer);
        target_.register_b_transport(this, &Puppets::block);
        target_.register_get_direct_mem_ptr(this, &Puppets::grant);
        target_.register_transport_dbg(this, &Puppets::debug);
        checker.join(initiator, target_);
        for (Transfer* transfer : {&a, &b}) {
            transfer->set_mm(this);
            transfer->acquire();
        }
    }

    Puppets& fw(Payload& payload, tlm::tlm_phase phase, const Answer& answer = {TLM_ACCEPTED, {}, 0},
                double delay_ns = 0) {
        answer_ = answer;
        sc_time delay = nanoseconds(delay_ns);
        initiator->nb_transport_fw(payload, phase, delay);
        return *this;
    }

    Puppets& bw(Payload& payload, tlm::tlm_phase phase, const Answer& answer = {TLM_ACCEPTED, {}, 0},
                double delay_ns = 0) {
        answer_ = answer;
        sc_time delay = nanoseconds(delay_ns);
        target_->nb_transport_bw(payload, phase, delay);
        return *this;
    }

    Puppets& blocking(Payload& payload, double added_ns = 0) {
        answer_ = {TLM_COMPLETED, {}, added_ns};
        sc_time delay = nanoseconds(10);
        initiator->b_transport(payload, delay);
        return *this;
    }

    Puppets& during_next(std::function<void()> action) {
        meanwhile = std::move(action);
        return *this;
    }

  private:
    void free(Payload* /*payload*/) override {}

    tlm::tlm_sync_enum answer(Payload& payload, tlm::tlm_phase& phase, sc_time& delay) {
        const Answer given = answer_;
        if (sets_status) {
            payload.set_response_status(tlm::TLM_OK_RESPONSE);
        }
        if (meanwhile) {
            std::exchange(meanwhile, nullptr)();
        }
        phase = given.phase == tlm::UNINITIALIZED_PHASE ? phase : given.phase;
        delay = nanoseconds(delay / nanoseconds(1) + given.added_ns);
        return given.reply;
    }

    void block(Payload& payload, sc_time& delay) {
        tlm::tlm_phase none;
        answer(payload, none, delay);
    }

    // NOLINTBEGIN(readability-make-member-function-const): the socket takes no const callback
    bool grant(Payload& /*payload*/, tlm::tlm_dmi& granted) {
        granted = dmi;
        return true;
    }

    unsigned debug(Payload& /*payload*/) { return static_cast<unsigned>(a.bytes.size()); }
    // NOLINTEND(readability-make-member-function-const)

    tlm_utils::simple_target_socket<Puppets> target_{"target"};
    Answer answer_;
};

struct Play {
    const char* violation;  ///< Null if it is legal
    void (*script)(Puppets& p);
};

const Play kLegalPlays[] = {
    {nullptr,
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ, {TLM_COMPLETED, {}, 5}).fw(p.b, BEGIN_REQ, {TLM_COMPLETED});
     }},
    {nullptr,
     [](Puppets& p) { p.fw(p.a, BEGIN_REQ).bw(p.a, END_REQ).bw(p.a, BEGIN_RESP).fw(p.a, END_RESP); }},
    {nullptr,
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ, {TLM_UPDATED, BEGIN_RESP}).fw(p.a, END_RESP, {TLM_COMPLETED});
     }},
    {nullptr,
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ).bw(p.a, IGNORABLE).bw(p.a, BEGIN_RESP, {TLM_UPDATED, END_RESP});
     }},
    // Responses may pass each other.
    {nullptr,
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ, {TLM_UPDATED, END_REQ}).fw(p.b, BEGIN_REQ);
         p.bw(p.b, BEGIN_RESP, {TLM_COMPLETED}).bw(p.a, BEGIN_RESP, {TLM_COMPLETED});
     }},
    // The exclusion rules do not bind a blocking call.
    {nullptr, [](Puppets& p) { p.fw(p.a, BEGIN_REQ).blocking(p.b).bw(p.a, BEGIN_RESP, {TLM_COMPLETED}); }},
    {nullptr,
     [](Puppets& p) { p.during_next([&] { p.b.set_address(0), p.b.bytes[0] = 1; }).blocking(p.b, 5); }}};

const Play kIllegalPlays[] = {
    {"not one for this path", [](Puppets& p) { p.fw(p.a, BEGIN_REQ).fw(p.a, END_REQ); }},
    {"not one for this path", [](Puppets& p) { p.bw(p.a, BEGIN_REQ); }},
    {"belongs to no", [](Puppets& p) { p.fw(p.a, BEGIN_REQ, {TLM_COMPLETED}).bw(p.a, BEGIN_RESP); }},
    {"belongs to no", [](Puppets& p) { p.fw(p.a, IGNORABLE); }},
    {"belongs to no", [](Puppets& p) { p.during_next([&] { p.bw(p.a, END_REQ); }).blocking(p.a); }},
    {"out of order", [](Puppets& p) { p.fw(p.a, BEGIN_REQ).fw(p.a, END_RESP); }},
    {"out of order",
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ, {TLM_UPDATED, END_REQ}).bw(p.a, END_REQ);
     }},
    {"out of order", [](Puppets& p) { p.fw(p.a, BEGIN_REQ).bw(p.a, BEGIN_RESP).bw(p.a, END_REQ); }},
    {"does not follow", [](Puppets& p) { p.fw(p.a, BEGIN_REQ, {TLM_UPDATED}); }},
    {"does not follow",
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ).bw(p.a, END_REQ, {TLM_UPDATED, END_RESP});
     }},
    {"before any response", [](Puppets& p) { p.fw(p.a, BEGIN_REQ).bw(p.a, END_REQ, {TLM_COMPLETED}); }},
    {"TLM_ACCEPTED",
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ, {TLM_ACCEPTED, END_REQ});
     }},
    {"TLM_ACCEPTED",
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ, {TLM_ACCEPTED, {}, 1});
     }},
    {"a request begins", [](Puppets& p) { p.fw(p.a, BEGIN_REQ).fw(p.b, BEGIN_REQ); }},
    {"a response begins",
     [](Puppets& p) { p.fw(p.a, BEGIN_REQ).bw(p.a, BEGIN_RESP).fw(p.b, BEGIN_REQ).bw(p.b, BEGIN_RESP); }},
    {"a response begins",
     [](Puppets& p) { p.fw(p.a, BEGIN_REQ).bw(p.a, BEGIN_RESP).fw(p.b, BEGIN_REQ, {TLM_COMPLETED}); }},
    {"opposite path", [](Puppets& p) { p.during_next([&] { p.bw(p.a, END_REQ); }).fw(p.a, BEGIN_REQ); }},
    {"waits",
     [](Puppets& p) { p.during_next([] { sc_core::wait(sc_core::SC_ZERO_TIME); }).fw(p.a, BEGIN_REQ); }},
    {"method process",
     [](Puppets& p) {
         sc_core::sc_spawn_options options;
         options.spawn_method();
         sc_core::sc_spawn([&] { p.blocking(p.a); }, nullptr, &options);
     }},
    {"goes back", [](Puppets& p) { p.fw(p.a, BEGIN_REQ, {}, 10).bw(p.a, END_REQ, {}, 9); }},
    {"goes back",
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ, {TLM_COMPLETED, {}, -1}, 10);
     }},
    {"goes back", [](Puppets& p) { p.blocking(p.a, -1); }},
    {"memory manager", [](Puppets& p) { p.a.set_mm(nullptr), p.fw(p.a, BEGIN_REQ); }},
    {"no reference", [](Puppets& p) { p.fw(p.a, BEGIN_REQ), p.a.release(), p.bw(p.a, BEGIN_RESP); }},
    {"still in use",
     [](Puppets& p) {
         p.fw(p.a, BEGIN_REQ, {TLM_UPDATED, END_REQ});
         p.a.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
         p.fw(p.a, BEGIN_REQ);
     }},
    {"has no status", [](Puppets& p) { p.sets_status = false, p.fw(p.a, BEGIN_REQ, {TLM_COMPLETED}); }},
    {"has no status", [](Puppets& p) { p.sets_status = false, p.blocking(p.a); }},
    {"has a response status", [](Puppets& p) { p.blocking(p.a).blocking(p.a); }},
    {"DMI hint", [](Puppets& p) { p.a.set_dmi_allowed(true), p.blocking(p.a); }},
    {"no data", [](Puppets& p) { p.a.set_data_length(0), p.blocking(p.a); }},
    {"no data", [](Puppets& p) { p.a.set_data_ptr(nullptr), p.blocking(p.a); }},
    {"width is zero", [](Puppets& p) { p.a.set_streaming_width(0), p.blocking(p.a); }},
    {"not valid",
     [](Puppets& p) {
         p.b.set_byte_enable_ptr(p.a.bytes.data()), p.b.set_byte_enable_length(4), p.blocking(p.b);
     }},
    {"command has changed",
     [](Puppets& p) { p.during_next([&] { p.b.set_command(tlm::TLM_IGNORE_COMMAND); }).blocking(p.b); }},
    {"length or streaming",
     [](Puppets& p) { p.fw(p.b, BEGIN_REQ), p.b.set_data_length(2), p.bw(p.b, END_REQ); }},
    {"enables have changed",
     [](Puppets& p) { p.during_next([&] { p.a.set_byte_enable_ptr(p.b.bytes.data()); }).blocking(p.a); }},
    {"data of a write", [](Puppets& p) { p.fw(p.a, BEGIN_REQ), ++p.a.bytes[3], p.bw(p.a, BEGIN_RESP); }},
    {"without a pointer", [](Puppets& p) { p.initiator->get_direct_mem_ptr(p.a, p.dmi); }},
    {"lacks the address",
     [](Puppets& p) {
         p.dmi.set_dmi_ptr(p.b.bytes.data());
         p.dmi.set_end_address(63);
         p.initiator->get_direct_mem_ptr(p.a, p.dmi);
     }},
    {"debug transfer", [](Puppets& p) { p.b.set_data_length(2), p.initiator->transport_dbg(p.b); }}};

std::deque<Puppets> perform(std::span<const Play> plays) {
    std::deque<Puppets> all;
    for (const Play& play : plays) {
        sc_core::sc_spawn([&play, &puppets = all.emplace_back(sc_core::sc_gen_unique_name("play"))] {
            play.script(puppets);
        });
    }
    sc_core::sc_start();
    return all;
}

TEST(ProtocolChecker, AcceptsEachLegalPath) {
    for (const Puppets& puppets : perform(kLegalPlays)) {
        EXPECT_THAT(puppets.checker.violations(), testing::IsEmpty()) << puppets.name();
        EXPECT_GT(puppets.checker.transactions(), 0) << puppets.name();
        EXPECT_EQ(puppets.checker.unfinished(), 0) << puppets.name();
    }
}

TEST(ProtocolChecker, NamesEachViolationAndNoOther) {
    const std::deque<Puppets> all = perform(kIllegalPlays);
    for (std::size_t index = 0; index < all.size(); ++index) {
        EXPECT_THAT(all[index].checker.violations(),
                    testing::ElementsAre(testing::HasSubstr(kIllegalPlays[index].violation)))
            << all[index].name();
    }
}

}  // namespace
}  // namespace stormsim::foreign
