#pragma once

// NetEffect's answers to what qed/qed.h describes. It keeps qed's ring of ramrods, and its events.

#include "models/hsi/nes/rings.h"
#include "models/microcode/qed/qed.h"

namespace stormsim::microcode::nes_rings {

bool load(WorkRing& ring, SendPrefetch& prefetch, SendRequest& request, Step& step);
bool load(WorkRing& ring, ReceivePrefetch& prefetch, ReceiveRequest& request, Step& step);
void copy_inline(const SendPrefetch& prefetch, u32 bytes, u64* payload, Step& step);

void write_cqe(const CstormCq& cq, const Completion& completion, Step& step);

bool continue_command(XstormFunction& function, const HostData& reply, Step& step);
bool continue_command(XstormFunction& function, const HmcData& reply, Step& step);
bool continue_command(XstormFunction& function, const PagesStored& reply, Step& step);
bool continue_command(XstormFunction& function, const StreamUploaded& news, Step& step);

}  // namespace stormsim::microcode::nes_rings

namespace stormsim::microcode::personality {

struct Nes : Qed {
    static constexpr QpPolicy kPolicy{.completes_each = true, .physical_key = true};

    static bool is_valid_ring(HostAddress base, u32 bytes) {
        return raw(base) % kPositionUnit == 0 && bytes % nes::kWqeBytes == 0 && bytes > 0;
    }

    static void open_ring(WorkRing& ring, bool /*is_receive*/) { ring.wqe_bytes = nes::kWqeBytes; }

    template <u32 Capacity, class Request>
    static bool load(WorkRing& ring, Prefetch<Capacity>& prefetch, Request& request, Step& step) {
        return nes_rings::load(ring, prefetch, request, step);
    }

    static void copy_inline(const WorkRing& /*ring*/, const SendPrefetch& prefetch, u32 bytes, u64* payload,
                            Step& step) {
        nes_rings::copy_inline(prefetch, bytes, payload, step);
    }

    static constexpr auto& write_cqe = nes_rings::write_cqe;

    template <class News>
    static bool continue_command(XstormFunction& function, const News& news, Step& step) {
        return nes_rings::continue_command(function, news, step);
    }
};

}  // namespace stormsim::microcode::personality
