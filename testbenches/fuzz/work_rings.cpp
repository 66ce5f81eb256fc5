// The input is a RingSetting, and then the bytes of a send or receive queue.

#include "models/hsi/everest/rings.h"
#include "models/hsi/qed/rings.h"
#include "models/microcode/personality.h"
#include "testbenches/fuzz/descriptors.h"

namespace stormsim::fuzz::descriptors {
namespace {

namespace personality = microcode::personality;

constexpr HostAddress kRingBase{0x10000};

struct RingSetting {
    u8 personality;
    u8 is_receive;
    u8 is_roce;  ///< Only qed has RoCE
    u8 units;    ///< Of the ring, of 16 bytes each
    u8 posted;
    u8 wqe_quanta;  ///< Of i40iw's receives
};

/// A ring in host memory, and the chip's place in it.
template <class Ahead, class Request>
struct RingReader {
    std::span<const u8> memory;
    WorkRing ring;
    MessageHeader header;
    Ahead prefetch{};

    template <class Work>
    Message activate(Work work) {
        Outbox outbox{};
        microcode::PathTaken path;
        microcode::Step step(header, outbox.bytes, &path);
        work(step);
        return *reinterpret_cast<const Message*>(outbox.bytes);
    }

    template <class Read>
    void answer(const Read& read) {
        require(read.bytes > 0 && read.bytes + read.wrapped_bytes <= sizeof prefetch.words,
                "a read of WQEs fits the context");
        HostData reply{};
        for (const auto& [address, bytes] :
             {std::pair(read.address, read.bytes), {read.wrapped_address, read.wrapped_bytes}}) {
            if (bytes > 0) {
                const u64 offset = raw(address) - raw(kRingBase);
                require(offset < memory.size() && bytes <= memory.size() - offset, "reads stay in the ring");
                std::memcpy(microcode::bytes_in(reply.words) + reply.bytes, &memory[offset], bytes);
                reply.bytes += bytes;
            }
        }
        activate([&](microcode::Step& step) { personality::accept(prefetch, reply, step); });
    }

    Request load() {
        Request request{};
        for (u32 reads = 0;; ++reads) {
            bool done = false;
            const Message output = activate(
                [&](microcode::Step& step) { done = personality::load(ring, prefetch, request, step); });
            if (done) {
                return request;
            }
            require(reads < 2, "a WQE is whole after one read for its size and one for the rest");
            is<ReadHost>(output) ? answer(output.body<ReadHost>()) : answer(output.body<WriteThenRead>());
        }
    }

    /// As after a miss in the context cache. AddressSanitizer cannot see a read of words that were not
    /// fetched, so they hold rubbish.
    [[nodiscard]] RingReader cold() const {
        RingReader reader{memory, ring, header};
        std::memset(reader.prefetch.words, 0xa5, sizeof prefetch.words);
        return reader;
    }
};

using SendReader = RingReader<SendPrefetch, SendRequest>;
using ReceiveReader = RingReader<ReceivePrefetch, ReceiveRequest>;

u64 total_of(std::span<const Sge> sges) {
    u64 total = 0;
    for (const Sge& sge : sges) {
        total += sge.bytes;
    }
    return total;
}

/// What a request leaves in its WQE until it is sent.
struct LeftInWqe {
    u64 payload[kMostInlineBytes / 8];
    PacketExtras extras;
};

LeftInWqe left_in_wqe(SendReader& reader, const SendRequest& request) {
    LeftInWqe left{};
    reader.activate([&](microcode::Step& step) {
        if (request.is_inline) {
            personality::copy_inline(reader.ring, reader.prefetch, request.bytes, left.payload, step);
        }
        if (reader.header.object.type == ObjectType::Qp) {
            personality::OfRoce::read_extras(reader.prefetch, request, left.extras, step);
        }
    });
    return left;
}

void check_request(const SendRequest& request, SendReader& reader, SendReader& cold) {
    require(request.sge_count <= kMostSges && request.bytes <= kMostMessageBytes &&
                (reader.header.object.type == ObjectType::Qp || !is_atomic(request.operation)),
            "a request is within the chip's limits");
    if (request.is_inline) {
        require(request.bytes <= kMostInlineBytes && request.bytes < reader.ring.wqe_bytes &&
                    (request.operation == Operation::Send || request.operation == Operation::Write),
                "inline data is that of a Send or a Write, and lies in its WQE");
    } else {
        require(total_of({request.sges, request.sge_count}) == request.bytes, "SGEs add up to the length");
    }
    const LeftInWqe left = left_in_wqe(reader, request);
    require(same_bytes(left, left_in_wqe(cold, request)), "data does not depend on what was read ahead");
    const u8* const payload = microcode::bytes_in(left.payload);
    require(std::all_of(payload + (request.is_inline ? request.bytes : 0), payload + sizeof left.payload,
                        [](u8 byte) { return byte == 0; }),
            "zeros follow inline data");
}

void check_request(const ReceiveRequest& request, ReceiveReader& /*reader*/, ReceiveReader& /*cold*/) {
    require(request.bytes == lesser<u64>(total_of(request.sges), kMostMessageBytes),
            "a receive is as long as its SGEs");
}

template <class Reader>
void read_ring(Reader reader) {
    constexpr u32 kMostRequests = 24;
    for (u32 count = 0; count < kMostRequests && personality::posted(reader.ring) > 0; ++count) {
        Reader cold = reader.cold();
        const auto request = reader.load();
        require(same_bytes(request, cold.load()), "a request does not depend on what was read ahead");
        if (!request.loaded || request.fault != Status::Success) {
            return;
        }
        require(reader.ring.wqe_bytes > 0 && reader.ring.wqe_bytes <= reader.ring.bytes,
                "a WQE takes some of the ring");
        check_request(request, reader, cold);
        personality::advance(reader.ring, reader.prefetch);
        require(reader.ring.position < reader.ring.bytes, "the next WQE starts in the ring");
    }
}

void put_wqe(std::vector<u8>& input, Personality format, bool is_receive, u8 opcode) {
    switch (format) {
        case Personality::Qed:
            return put_descriptor(input, (is_receive ? 1 : 3) * qed::kElementBytes, [&](u8* wqe) {
                qed::SendWqe::type.set(wqe, opcode);
                is_receive ? qed::ReceiveSge::sge_count.set(wqe, 1) : qed::SendWqe::elements.set(wqe, 3);
            });
        case Personality::Everest:
            return put_descriptor(input, everest::kSlotBytes, [&](u8* wqe) {
                everest::SendWqe::opcode.set(wqe, opcode);
                is_receive ? everest::ReceiveWqe::slots.set(wqe, 1) : everest::SendWqe::slots.set(wqe, 1);
            });
        case Personality::I40iw:
            return put_descriptor(input, i40iw::kQuantumBytes, [&](u8* wqe) {
                i40iw::Wqe::opcode.set(wqe, opcode);
                i40iw::Wqe::valid.set(wqe, 1);
            });
        case Personality::Nes:
            return put_descriptor(input, nes::kWqeBytes,
                                  [&](u8* wqe) { nes::SendWqe::opcode.set(wqe, opcode); });
    }
}

}  // namespace

void check_work_ring(Draw draw) {
    const auto setting = draw.take<RingSetting>();
    const auto format = static_cast<Personality>(setting.personality % (raw(Personality::Nes) + 1));
    std::vector<u8> memory(16UL * setting.units);
    draw.fill(memory.data(), memory.size());
    WorkRing ring = personality::make_ring(format, kRingBase, static_cast<u32>(memory.size()));
    if (!personality::is_valid_ring(format, ring.base, ring.bytes)) {
        return;
    }
    const bool is_receive = setting.is_receive % 2 != 0;
    if (format == Personality::I40iw) {
        ring.wqe_bytes = static_cast<u16>(is_receive ? setting.wqe_quanta * i40iw::kQuantumBytes : 0);
        ring.shadow = HostAddress{0x100};
    }
    personality::open_ring(ring, is_receive);
    personality::ring_doorbell(ring, setting.posted);
    const bool is_roce = format == Personality::Qed && setting.is_roce % 2 != 0;
    const MessageHeader header{.object = {.type = is_roce ? ObjectType::Qp : ObjectType::IwarpQp}};
    is_receive ? read_ring(ReceiveReader{memory, ring, header}) : read_ring(SendReader{memory, ring, header});
}

/// Two empty requests of each opcode, and two receives.
void seed_work_rings(Seeds& seeds) {
    constexpr u8 kOpcodes = 16;
    for (u8 format = 0; format <= raw(Personality::Nes); ++format) {
        for (u8 opcode = 0; opcode <= kOpcodes; ++opcode) {
            const bool is_receive = opcode == kOpcodes;
            std::vector<u8> input = {raw(Part::WorkRing)};
            put(input, RingSetting{format, is_receive, 1, 16, 2, 1});
            put_wqe(input, Personality{format}, is_receive, opcode % kOpcodes);
            put_wqe(input, Personality{format}, is_receive, opcode % kOpcodes);
            seeds.add(input);
        }
    }
}

}  // namespace stormsim::fuzz::descriptors
