#pragma once

// The fixture of the tests that put one chip, in lock-step with RTL, against a scripted peer.

#include <optional>

#include "testbenches/system/testing/scripted_peer.h"
#include "testbenches/system/testing/transport.h"

namespace stormsim {

class AgainstAPeer : public Transport {
  protected:
    static constexpr u32 kMss = 1448;
    static constexpr u32 kWritePayload = kMss - 20;
    static constexpr Duration kRto = 8ms;
    /// For the smallest chip to do all that it can, and far less than kRto.
    static constexpr Duration kAWhile = 500us;

    AgainstAPeer() {
        config.protocol = Protocol::Iwarp;
        config.tcp.initial_rto = config.tcp.min_rto = kRto;
        config.tcp.ack_delay = 2ms;
    }

    /// Makes `end` and `peer` anew. The last connection is destroyed.
    void open(const PeerTerms& terms = {}, const std::function<void(StreamSetup&)>& adjust = {}) {
        drop();
        end = &create_end(0);
        StreamSetup setup = testbed().stream_setup(0, end->qp);
        if (adjust) {
            adjust(setup);
        }
        peer.emplace(testbed(), end->qp, setup, terms);
    }

    void with_peer(const Testbed::Software& software) {
        run([&] {
            software();
            drop();
        });
    }

    static std::vector<u8> pattern(u32 bytes, u32 seed = 1) {
        std::vector<u8> data(bytes);
        for (u32 index = 0; index < bytes; ++index) {
            data[index] = static_cast<u8>(seed + index + index / 251);
        }
        return data;
    }

    /// Has the peer add a Write, which is expected to land.
    void add_write(const Sge& target, u32 seed = 1) {
        const std::vector<u8> data = pattern(target.bytes, seed);
        peer->add(peer->header(RdmapOpcode::Write, target.key, target.address), data);
        memory(0).expect({&target, 1}, data);
    }

    /// A request of ours. The peer checks no key.
    Work request(Operation operation, u32 bytes) {
        return {operation, {region(0, bytes)}, {{VirtualAddress{0x4000}, bytes, Key{0x1234}}}};
    }

    /// What the NIC has sent by the time that it has nothing more to do.
    std::vector<HeardSegment> settle(Duration time = kAWhile) {
        Testbed::sleep(time);
        return peer->take_segments();
    }

    /// The offsets of the segments among those that have payload.
    std::vector<u32> data_sent(Duration time = kAWhile) {
        std::vector<u32> offsets;
        for (const HeardSegment& segment : settle(time)) {
            if (!segment.payload.empty()) {
                offsets.push_back(peer->offset_of(segment.tcp.sequence));
            }
        }
        return offsets;
    }

    AsyncReport next_report(Duration timeout = kAWhile) {
        return verbs(0).wait_for_async_event(timeout).value_or(AsyncReport{});
    }

    End* end = nullptr;
    std::optional<ScriptedPeer> peer;

  private:
    void drop() {
        if (peer) {
            peer.reset();
            verbs(0).destroy_qp(end->qp);
        }
    }
};

}  // namespace stormsim
