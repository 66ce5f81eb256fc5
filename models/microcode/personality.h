#pragma once

// The seam between transport and host interface. Transport code asks for "the next request" and reports
// neutral statuses through `personality::`; it knows no ring format and no vendor code. Each ring, CQ and
// function says which personality it has. qed/qed.h describes what each is asked.

#include "models/microcode/everest/everest.h"
#include "models/microcode/i40iw/control/control.h"
#include "models/microcode/nes/nes.h"

namespace stormsim::microcode::personality {

/// RoCE has only one, so its handlers need not choose.
using OfRoce = Qed;

/// Returns `ask(P{})` for that personality's P.
template <class Question>
[[gnu::always_inline]] constexpr auto choose(Personality personality, const Question& ask) {
    if (personality == Personality::Qed) [[likely]] {
        return ask(Qed{});
    }
    if (personality == Personality::Everest) {
        return ask(Everest{});
    }
    return personality == Personality::I40iw ? ask(I40iw{}) : ask(Nes{});
}

/// The same with `ask(P{}, step)`. Others than qed get a copy of the step, so that their code can be called
/// and not inlined, and the handler still keeps its own step in registers.
template <class Question>
[[gnu::always_inline]] inline bool choose(Personality personality, Step& step, const Question& ask) {
    if (personality == Personality::Qed) [[likely]] {
        return ask(Qed{}, step);
    }
    if (personality == Personality::Everest) {
        step.took(Branch::OtherPersonality);
        return ask(Everest{}, step);
    }
    step.took(Branch::LaterPersonality);
    Step copy = step;
    bool answer = false;
    if (personality == Personality::I40iw) {
        answer = ask(I40iw{}, copy);
    } else {
        step.took(Branch::OtherPersonality);
        answer = ask(Nes{}, copy);
    }
    step.catch_up_with(copy);
    return answer;
}

/// For work that has no answer.
template <class Work>
[[gnu::always_inline]] inline void have(Personality personality, Step& step, const Work& work) {
    choose(personality, step, [&](auto chosen, Step& own) {
        work(chosen, own);
        return true;
    });
}

constexpr QpPolicy policy_of(Personality personality) {
    return choose(personality, [](auto chosen) { return chosen.kPolicy; });
}

constexpr TerminateCode terminate_code(Personality personality, Cause cause) {
    return choose(personality, [&](auto chosen) { return chosen.terminate_code(cause); });
}

using work_ring::accept;
using work_ring::make_ring;
using work_ring::posted;
using work_ring::seek;

inline bool is_valid_ring(Personality personality, HostAddress base, u32 bytes) {
    return choose(personality, [&](auto chosen) { return chosen.is_valid_ring(base, bytes); });
}

inline void open_ring(WorkRing& ring, bool is_receive) {
    choose(ring.personality, [&](auto chosen) { chosen.open_ring(ring, is_receive); });
}

inline void ring_doorbell(WorkRing& ring, u32 doorbell) {
    choose(ring.personality, [&](auto chosen) { chosen.ring_doorbell(ring, doorbell); });
}

template <u32 Capacity, class Request>
bool load(WorkRing& ring, Prefetch<Capacity>& prefetch, Request& request, Step& step) {
    return choose(ring.personality, step,
                  [&](auto chosen, Step& own) { return chosen.load(ring, prefetch, request, own); });
}

template <u32 Capacity>
void advance(WorkRing& ring, Prefetch<Capacity>& prefetch) {
    choose(ring.personality, [&](auto chosen) { chosen.advance(ring, prefetch); });
}

inline void copy_inline(const WorkRing& ring, const SendPrefetch& prefetch, u32 bytes, u64* payload,
                        Step& step) {
    have(ring.personality, step,
         [&](auto chosen, Step& own) { chosen.copy_inline(ring, prefetch, bytes, payload, own); });
}

inline void write_cqe(const CstormCq& cq, const Completion& completion, Step& step) {
    have(cq.personality, step, [&](auto chosen, Step& own) { chosen.write_cqe(cq, completion, own); });
}

inline void fetch_command(XstormFunction& function, Step& step) {
    have(function.personality, step, [&](auto chosen, Step& own) { chosen.fetch_command(function, own); });
}

template <class News>
bool continue_command(XstormFunction& function, const News& news, Step& step) {
    return choose(function.personality, step,
                  [&](auto chosen, Step& own) { return chosen.continue_command(function, news, own); });
}

template <class Entry>
void post_event(CstormFunction& function, const Entry& entry, Step& step) {
    have(function.personality, step,
         [&](auto chosen, Step& own) { chosen.post_event(function, entry, own); });
}

inline void post_frame(CstormFunction& function, const RawFrame& frame, u32 slot, Step& step) {
    have(function.personality, step,
         [&](auto chosen, Step& own) { chosen.post_frame(function, frame, slot, own); });
}

inline void post_terminate(CstormFunction& function, const TerminateArrived& terminate, Step& step) {
    have(function.personality, step,
         [&](auto chosen, Step& own) { chosen.post_terminate(function, terminate, own); });
}

// Cstorm's handlers for messages that only one personality sends

using everest_rings::event_page_arrived;
using everest_rings::init_event_pages;
using everest_rings::set_cookie_jar;

}  // namespace stormsim::microcode::personality
