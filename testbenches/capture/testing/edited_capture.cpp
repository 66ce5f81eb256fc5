#include "testbenches/capture/testing/edited_capture.h"

#include <pcap/pcap.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "models/wire/checksums.h"
#include "models/wire/segment.h"

namespace stormsim {
namespace {

using Octets = std::vector<u8>;

/// A frame taken apart, as its sender sees it.
struct Opened {
    explicit Opened(const Octets& frame) {
        const ParsedSegment parsed = parse_segment(frame);
        const TcpPath& path = parsed.path;
        segment = {.traffic_class = parsed.traffic_class, .tcp = parsed.tcp, .options = parsed.options};
        segment.path = {path.remote,     path.local, parsed.local_mac, path.remote_port,
                        path.local_port, path.vlan,  path.tagged};
        segment.local_mac = path.remote_mac;
        payload.assign(frame.begin() + parsed.payload_offset,
                       frame.begin() + parsed.payload_offset + parsed.payload_bytes);
    }

    [[nodiscard]] Octets frame() const { return segment_frame(segment, payload); }
    [[nodiscard]] bool is_followed_by(const Opened& next) const {
        return !payload.empty() && !next.payload.empty() &&
               next.segment.tcp.sequence == segment.tcp.sequence + static_cast<u32>(payload.size());
    }

    Segment segment;
    Octets payload;
};

std::string words(std::initializer_list<std::size_t> values) {
    std::string bytes;
    for (const std::size_t value : values) {
        for (const u32 shift : {24, 16, 8, 0}) {
            bytes += static_cast<char>(value >> shift);
        }
    }
    return bytes;
}

std::string pcapng_block(u32 type, std::string body) {
    body.resize(round_up<std::size_t>(body.size(), 4));
    return words({type, body.size() + 12}) + body + words({body.size() + 12});
}

}  // namespace

EditedCapture::EditedCapture(const std::filesystem::path& path) {
    std::array<char, PCAP_ERRBUF_SIZE> cause{};
    const std::unique_ptr<pcap_t, void (*)(pcap_t*)> file(pcap_open_offline(path.c_str(), cause.data()),
                                                          pcap_close);
    if (!file) {
        throw std::runtime_error(cause.data());
    }
    pcap_pkthdr record{};
    while (const u8* bytes = pcap_next(file.get(), &record)) {
        frames.emplace_back(bytes, bytes + record.caplen);
    }
}

void EditedCapture::overwrite(u32 frame, u32 at, std::span<const u8> bytes, Mend mend) {
    Octets& target = frames.at(frame - 1);
    Opened opened(target);
    if (at + bytes.size() > opened.payload.size()) {
        throw std::out_of_range("the frame has no such payload");
    }
    std::ranges::copy(bytes, target.begin() + parse_segment(target).payload_offset + at);
    std::ranges::copy(bytes, opened.payload.begin() + at);
    if (mend == Mend::CrcAndChecksum) {
        const u32 crc = crc32c(std::span(opened.payload).first(opened.payload.size() - 4));
        std::memcpy(&opened.payload[opened.payload.size() - 4], &crc, 4);
    }
    if (mend != Mend::Nothing) {
        target = opened.frame();
    }
}

void EditedCapture::cut_segments(u32 most_bytes) {
    std::vector<Octets> cut;
    for (const Octets& frame : frames) {
        Opened rest(frame);
        while (rest.payload.size() > most_bytes) {
            cut.push_back(segment_frame(rest.segment, std::span(rest.payload).first(most_bytes)));
            rest.payload.erase(rest.payload.begin(), rest.payload.begin() + most_bytes);
            rest.segment.tcp.sequence = rest.segment.tcp.sequence + most_bytes;
        }
        cut.push_back(rest.payload.empty() ? frame : rest.frame());
    }
    frames = cut;
}

void EditedCapture::merge_segments() {
    for (std::size_t index = frames.size() - 1; index > 0; --index) {
        Opened first(frames[index - 1]);
        if (const Opened second(frames[index]); first.is_followed_by(second)) {
            first.payload.insert(first.payload.end(), second.payload.begin(), second.payload.end());
            frames[index - 1] = first.frame();
            frames.erase(frames.begin() + static_cast<i64>(index));
        }
    }
}

void EditedCapture::reorder() {
    std::vector<Octets> reordered;
    std::vector<Octets> late;
    bool is_late = true;
    for (std::size_t index = 0; index < frames.size(); ++index) {
        (is_late ? late : reordered).push_back(frames[index]);
        is_late = !is_late;
        if (index + 1 == frames.size() || !Opened(frames[index]).is_followed_by(Opened(frames[index + 1]))) {
            reordered.insert(reordered.end(), late.begin(), late.end());
            late.clear();
            is_late = true;
        }
    }
    frames = reordered;
}

void EditedCapture::add_trailers() {
    for (Octets& frame : frames) {
        frame.resize(std::max<std::size_t>(frame.size(), 60) + 4, 0xa5);
    }
}

void EditedCapture::leave_checksums_to_nic() {
    for (Octets& frame : frames) {
        if (const ParsedSegment parsed = parse_segment(frame); parsed.verdict == SegmentVerdict::Tcp) {
            const u32 tcp_at = (parsed.path.tagged ? 18 : 14) + (is_ipv4(parsed.path.local) ? 20 : 40);
            const Octets zeros(parsed.payload_offset + parsed.payload_bytes - tcp_at);
            const u32 sum = ~u32{transport_checksum(parsed.path.remote, parsed.path.local, 6, zeros)};
            frame[tcp_at + 16] = static_cast<u8>(sum >> 8U);
            frame[tcp_at + 17] = static_cast<u8>(sum);
        }
    }
}

void EditedCapture::cook_twice() {
    std::vector<Octets> cooked;
    for (const Octets& frame : frames) {
        for (const u8 interface : {u8{1}, u8{2}}) {
            Octets& copy =
                cooked.emplace_back(Octets{frame[12], frame[13], 0, 0, 0, 0, 0, interface, 0, 1, 0, 6});
            copy.insert(copy.end(), frame.begin() + 6, frame.end());
        }
    }
    frames = cooked;
    link_type = DLT_LINUX_SLL2;
    snap_length = 262144;
}

std::string EditedCapture::pcap() const {
    std::string file = words({0xa1b23c4d, 0x00020004, 0, 0, snap_length, link_type});
    for (const Octets& frame : frames) {
        const std::size_t kept = std::min<std::size_t>(frame.size(), snap_length);
        file += words({0, 0, kept, frame.size()}) + std::string(frame.begin(), frame.end()).substr(0, kept);
    }
    return file;
}

std::string EditedCapture::pcapng(const std::vector<EditedCapture>& captures) {
    std::string file = pcapng_block(0x0a0d0d0a, words({0x1a2b3c4d, 0x00010000, ~0U, ~0U}));
    std::size_t turns = 0;
    for (const EditedCapture& capture : captures) {
        file += pcapng_block(1, words({capture.link_type << 16U, capture.snap_length}));
        turns = std::max(turns, capture.frames.size());
    }
    for (std::size_t turn = 0; turn < turns; ++turn) {
        for (std::size_t interface = 0; interface < captures.size(); ++interface) {
            if (const auto& all = captures[interface].frames; turn < all.size()) {
                const Octets& frame = all[turn];
                const std::size_t kept = std::min<std::size_t>(frame.size(), captures[interface].snap_length);
                file += pcapng_block(6, words({interface, 0, 0, kept, frame.size()}) +
                                            std::string(frame.begin(), frame.end()).substr(0, kept));
            }
        }
    }
    return file;
}

}  // namespace stormsim
