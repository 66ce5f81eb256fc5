#include "models/microcode/iwarp/rdmap_payloads.h"

#include "models/microcode/byte_swap.h"

namespace stormsim::microcode::iwarp {
namespace {

constexpr u32 kControlBytes = 4;

u32 word_at(const u64* words, u32 index) { return swap_bytes(reinterpret_cast<const u32*>(words)[index]); }

VirtualAddress address_at(const u64* words, u32 index) {
    return VirtualAddress{(u64{word_at(words, index)} << 32U) | word_at(words, index + 1)};
}

class WordWriter {
  public:
    explicit WordWriter(u64* words) : next_(reinterpret_cast<u32*>(words)) {}

    void put(u32 word) { *next_++ = swap_bytes(word); }
    void put(VirtualAddress address) {
        put(static_cast<u32>(raw(address) >> 32U));
        put(static_cast<u32>(raw(address)));
    }
    void put(const PeerRead& read) {
        put(raw(read.sink_key));
        put(read.sink_address);
        put(read.source.bytes);
        put(raw(read.source.key));
        put(read.source.address);
    }

  private:
    u32* next_;
};

}  // namespace

PeerRead decode_read_request(const u64* words) {
    return {.source = {address_at(words, 5), word_at(words, 3), Key{word_at(words, 4)}},
            .sink_address = address_at(words, 1),
            .sink_key = Key{word_at(words, 0)}};
}

void encode_read_request(const PeerRead& read, u64* words) {
    WordWriter writer(words);
    writer.put(read);
    writer.put(0);
}

u32 terminate_control(const u64* words) { return word_at(words, 0); }

u32 terminate_bytes(const Offence& offence) {
    return kControlBytes + (offence.has_header ? kMpaLengthBytes + offence.header.bytes() : 0) +
           (offence.has_read ? kReadRequestBytes : 0);
}

void encode_terminate(const Offence& offence, TerminateCode code, u64* words) {
    __builtin_memset(words, 0, round_up<u32>(kMostTerminateBytes, 8));
    const DdpHeader& header = offence.header;
    const u32 follows = (offence.has_header ? kTerminateHasLength | kTerminateHasDdpHeader : 0) |
                        (offence.has_read ? kTerminateHasReadRequest : 0);
    WordWriter writer(words);
    writer.put((u32{raw(code)} << 16U) | (follows << 8U));
    if (offence.has_header) {
        writer.put((u32{header.ulpdu_bytes} << 16U) | (u32{header.ddp_control} << 8U) | header.rdmap_control);
        writer.put(raw(header.key));
        if (header.tagged()) {
            writer.put(header.tagged_offset);
        } else {
            writer.put(raw(header.queue));
            writer.put(header.msn);
            writer.put(header.message_offset);
        }
    }
    if (offence.has_read) {
        writer.put(offence.read);
    }
}

}  // namespace stormsim::microcode::iwarp
