#pragma once

// A nes chip against a scripted peer, with contexts that the driver would not make. Words and masks are
// written out as nes_context.h has them, so that our own layout is tested too.

#include "testbenches/host/nes/device.h"
#include "testbenches/host/verbs_driver.h"
#include "testbenches/system/testing/stream_fixture.h"

namespace stormsim {

struct NesWords {
    u32 misc, cqs, sq_addr_low, sq_addr_high, rq_addr_low, rq_addr_high, misc2;
    u16 tcp_ports[2];
    u32 ip0, ip1, ip2, ip3, mss, arp_index_vlan, tcp_state_flow_label, pd_index_wscale, keepalive;
    u32 ts_recent, ts_age, snd_nxt, snd_wnd, rcv_nxt, rcv_wnd, snd_max, snd_una, srtt, rttvar, ssthresh, cwnd;
    u32 snd_wl1, snd_wl2, max_snd_wnd, ts_val_delta, retransmit, probe_cnt, hte_index;
    u32 q2_addr_low, q2_addr_high, ird_index, reserved, ird_ord_sizes, mrkr_offset;
    u32 aeq_token_low, aeq_token_high;
};
static_assert(sizeof(NesWords) == 176);

class NesAgainstAPeer : public AgainstAPeer {
  protected:
    using Edit = std::function<void(NesWords&)>;

    NesAgainstAPeer() { config.nodes[0].personality = Personality::Nes; }

    DriverCore& driver() { return dynamic_cast<VerbsDriver&>(verbs(0)).core(); }
    nes::NesDevice& device() { return dynamic_cast<nes::NesDevice&>(driver().device); }

    static void put(u32& word, u32 mask, u32 bits) { word = (word & ~mask) | bits; }

    void edit_contexts(nes::Command when, const Edit& edit) {
        device().set_editor([when, edit](nes::Command command, nes::QpImage& image) {
            if (command == when) {
                auto words = std::bit_cast<NesWords>(image.context);
                edit(words);
                std::ranges::copy(std::bit_cast<std::array<u64, sizeof words / 8>>(words), image.context);
            }
        });
    }

    void open_with(const Edit& edit, const PeerTerms& terms = {}) {
        edit_contexts(nes::Command::OffloadQp, edit);
        open(terms);
        device().set_editor({});
    }

    /// Forgets how the connection ended.
    void discard_outcome() {
        Testbed::sleep(kAWhile);
        while (verbs(0).wait_for_async_event(0ns)) {
        }
    }
};

}  // namespace stormsim
