#pragma once

// A QP of a bare i40iw function, and the far end of its connection.

#include "models/wire/mpa.h"
#include "testbenches/system/hosted/raw_control.h"

namespace stormsim::raw_control {

inline constexpr u32 kOwnIp = 0xc0000211;
inline constexpr u32 kPeersIp = 0xc0000222;
inline constexpr u32 kOwnStart = 0x10000;
inline constexpr u32 kPeersStart = 0x20000;
inline constexpr u32 kBufferBytes = 1U << 20U;

/// It has a region over `buffer`, and ports of its own.
class Qp {
  public:
    Qp(RawControl& test, Function& function, u32 number)
        : id(number),
          stag((u64{number} << 8U) | 0x5aU),
          buffer(function.memory.map(kBufferBytes)),
          q2(function.memory.map(4096)),
          test_(test),
          function_(function),
          shadow_(function.memory.map(64)) {
        function.must(Function::region(stag, buffer, kBufferBytes));
        // As Linux fills it, but without Nagle's algorithm and with more room to send.
        context.word(0, 1U | bit(3) | bit(4) | bit(62));
        context.word(8, function.memory.map(4096)).word(16, function.memory.map(4096));
        context.put(24, 0, 8, 64)
            .put(24, 8, 4, 3)
            .put(24, 12, 4, 3)
            .put(24, 32, 16, 1000 + id)
            .put(24, 48, 16, 2000 + id);
        context.word(32, kPeersIp).word(184, kOwnIp).put(48, 16, 14, 1460).put(48, 48, 16, 3);
        context.put(56, 28, 4, 5).put(56, 48, 15, kPd);
        context.word(80, kOwnStart | (u64{60000} << 32U)).word(88, kPeersStart | (u64{60000} << 32U));
        context.word(96, kOwnStart | (u64{kOwnStart} << 32U)).word(112, 0x3fffffffU | (u64{14600} << 32U));
        context.word(120, kPeersStart).put(128, 48, 6, 8).word(136, 1U | bit(32)).word(144, q2);
        context.word(160, 4U | bit(16) | bit(20) | bit(21) | bit(28)).word(168, 0xc00c00 + id);
        peer.path = {.local = mapped(Ipv4Address{kPeersIp}),
                     .remote = mapped(Ipv4Address{kOwnIp}),
                     .remote_mac = MacAddress{kOwnMac + (function.id == 0 ? 0 : function.id - 15)},
                     .local_port = static_cast<u16>(2000 + id),
                     .remote_port = static_cast<u16>(1000 + id)};
        peer.local_mac = MacAddress{kPeersMac};
        peer.tcp = {.sequence = TcpSequence{kPeersStart},
                    .acknowledgement = TcpSequence{kOwnStart},
                    .window = 60000,
                    .flags = TcpFlags::Ack | TcpFlags::Psh};
    }

    Wqe qp_command(u64 opcode, u64 header) {
        return command(opcode, id | header | (type << 48U))
            .word(16, function_.buffer_of(context.words))
            .word(40, shadow_);
    }
    Wqe creation() { return qp_command(0x00, bit(47) | (type << 60U)); }
    Wqe move_to(u64 state, u64 header = 0) { return qp_command(0x01, header | (state << 60U)); }
    Wqe to_rts() { return move_to(2, bit(42) | bit(43) | bit(47) | bit(59)); }
    Wqe destruction() { return qp_command(0x02, 0); }

    Qp& connect() {
        function_.must(creation());
        function_.must(to_rts());
        return *this;
    }

    /// A UDA QP with a CQ of its own, and eight receives.
    Ring open_for_datagrams(u32 longest = 1514) {
        type = 2;
        const Ring cq = function_.create_cq(id + 1);
        context.put(48, 16, 14, longest).word(136, (id + 1) * (1 + bit(32))).word(160, bit(25));
        function_.must(creation());
        for (u32 slot = 0; slot < 8; ++slot) {
            post_receive(2048, 0);
        }
        return cq;
    }

    /// The function's `value` is then the state.
    Context upload(u64 header = 0) {
        const HostAddress address = function_.buffer_of(Words(32, ~u64{0}));
        function_.must(command(0x13, id | (type << 48U) | header).word(16, address));
        Testbed::sleep(20us);
        const Words words = function_.load(address, 32);
        EXPECT_EQ(words.back(), ~u64{0});
        Context uploaded;
        std::copy_n(words.begin(), uploaded.words.size(), uploaded.words.begin());
        return uploaded;
    }
    u64 state() {
        upload();
        return function_.value;
    }

    void post(Words wqe) {
        const u32 quanta = 4U << context.get(24, 12, 4);
        wqe.at(3) |= sends_ / quanta % 2 == 0 ? bit(63) : 0;
        function_.store(HostAddress{context.words[1]} + u64{sends_++ % quanta} * 32, wqe);
        function_.write(0x138c00, 0xc000, id);
    }
    void post_send(u32 bytes, u64 opcode = 3) {
        post({raw(buffer), bytes | (stag << 32U), 0, (opcode << 32U) | bit(62)});
    }

    void post_receive(u32 bytes) { post_receive(bytes, stag); }
    void post_receive(u32 bytes, u64 key) {
        const u32 quanta = 4U << context.get(24, 8, 4);
        const u32 place = receives_++ << context.get(0, 8, 2);
        function_.store(HostAddress{context.words[2]} + u64{place % quanta} * 32,
                        Words{raw(buffer), bytes | (key << 32U), 0, place / quanta % 2 == 0 ? bit(63) : 0});
    }

    // The far end

    void inject(std::span<const u8> payload = {}) {
        test_.testbed().inject(1, segment_frame(peer, payload));
        peer.tcp.sequence = peer.tcp.sequence + static_cast<u32>(payload.size());
    }
    void acknowledge(u32 bytes) {
        peer.tcp.acknowledgement = TcpSequence{kOwnStart + bytes};
        inject();
    }

    std::vector<u8> fpdu(RdmapOpcode opcode, const std::vector<u8>& payload) {
        DdpHeader header = ddp_header(opcode, RdmaVersion::Ietf);
        header.ddp_control |= DdpHeader::kLast;
        header.msn = opcode == RdmapOpcode::Send ? ++send_msn_
                                                 : (opcode == RdmapOpcode::ReadRequest ? ++read_msn_ : 0);
        if (header.tagged()) {
            header.key = Key{static_cast<u32>(stag)};
            header.tagged_offset = VirtualAddress{raw(buffer)};
        }
        std::vector<u8> stream;
        append_fpdu(stream, header, payload, framing);
        framing = framing.after(static_cast<u32>(stream.size()));
        return stream;
    }
    /// Writes eight of this byte to the start of the buffer.
    void peer_writes(u8 byte) { inject(fpdu(RdmapOpcode::Write, std::vector<u8>(8, byte))); }
    void peer_sends(u8 byte) { inject(fpdu(RdmapOpcode::Send, std::vector<u8>(8, byte))); }
    void peer_reads(u8 bytes) {
        std::vector<u8> request(28);
        request[15] = bytes;
        for (u32 byte = 0; byte < 12; ++byte) {
            request[27 - byte] =
                static_cast<u8>(byte < 8 ? raw(buffer) >> (8 * byte) : stag >> (8 * (byte - 8)));
        }
        inject(fpdu(RdmapOpcode::ReadRequest, request));
    }

    u8 first_byte() {
        Testbed::sleep(200us);
        return static_cast<u8>(function_.load(buffer, 1)[0]);
    }

    /// This QP's segments.
    std::vector<Heard> listen(Duration time = 200us) {
        std::vector<Heard> heard = test_.listen(time);
        std::erase_if(heard, [this](const Heard& each) { return each.path.remote_port != 1000 + id; });
        return heard;
    }
    /// The first segment of a Send.
    Heard send(u32 bytes) {
        post_send(bytes);
        return listen().at(0);
    }
    u32 bytes_heard(Duration time = 500us) {
        u32 total = 0;
        for (const Heard& segment : listen(time)) {
            total += segment.payload_bytes;
        }
        return total;
    }

    u32 id;
    u64 type = 1;
    u64 stag;
    HostAddress buffer;
    HostAddress q2;
    Context context;
    Segment peer;
    MpaFraming framing{0, false, true};

  private:
    RawControl& test_;
    Function& function_;
    HostAddress shadow_;
    u32 sends_ = 0;
    u32 receives_ = 0;
    u32 send_msn_ = 0;
    u32 read_msn_ = 0;
};

}  // namespace stormsim::raw_control
