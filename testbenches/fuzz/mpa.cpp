// The input is a Setting, and then one direction of a TCP stream, with or without its start-up frame.

#include "models/wire/mpa.h"

#include <tuple>

#include "testbenches/capture/reassembly.h"
#include "testbenches/fuzz/target.h"
#include "testbenches/host/connection/mpa_startup.h"
#include "testbenches/trace/fpdu_watch.h"
#include "tlm/stream/fpdu_view.h"

namespace stormsim::fuzz::mpa {
namespace {

constexpr u8 kMarkers = 1;
constexpr u8 kCrc = 2;

struct Setting {
    u8 flags;
    u8 phase_words;
    u8 order;    ///< A bit for each of eight segments in turn: whether it comes late
    u8 overlap;  ///< How many bytes of the one before a segment repeats
    u8 cuts[4];  ///< The segments' sizes less one, in turn

    [[nodiscard]] MpaFraming framing() const {
        return {static_cast<u16>(phase_words * 4U % kMarkerInterval), (flags & kMarkers) != 0,
                (flags & kCrc) != 0};
    }
};

std::vector<Input> segments_of(Input stream, const Setting& setting) {
    std::vector<Input> segments;
    while (!stream.empty()) {
        const u32 bytes = setting.cuts[segments.size() % std::size(setting.cuts)] + 1U;
        segments.push_back(stream.first(lesser<std::size_t>(bytes, stream.size())));
        stream = stream.subspan(segments.back().size());
    }
    return segments;
}

struct Fpdu {
    FpduVerdict verdict;
    DdpHeader header;
    std::vector<u8> payload;

    bool operator==(const Fpdu& other) const {
        return verdict == other.verdict && same_bytes(header, other.header) && payload == other.payload;
    }
};

/// Takes the steps that the parser and the stream engine take, which are SystemC modules.
class Deframer {
  public:
    explicit Deframer(MpaFraming framing) : framing_(framing) {}

    /// `stream` is all that has come so far.
    void catch_up(Input stream) {
        for (;;) {
            const Input rest = stream.subspan(done_);
            const std::optional<u32> bytes = measure_fpdu(rest, framing_);
            require(!announced_ || bytes == announced_, "more bytes do not change an FPDU's length");
            announced_ = bytes;
            if (!bytes || *bytes > rest.size()) {
                return;
            }
            fpdus.push_back(show(rest.first(*bytes)));
            done_ += *bytes;
            framing_ = framing_.after(*bytes);
            announced_.reset();
        }
    }

    std::vector<Fpdu> fpdus;

  private:
    [[nodiscard]] Fpdu show(Input bytes) const {
        Frame frame{.bytes = {bytes.begin(), bytes.end()}};
        frame.segment = frame.bytes;
        FpduView view{};
        const ShownFpdu shown = show_fpdu(frame, framing_, has_right_crc(bytes), view);
        const u32 plain_bytes = fpdu_bytes(view.header.ulpdu_bytes);
        require(bytes.size() % 4 == 0 &&
                    plain_bytes == framing_.without_markers(static_cast<u32>(bytes.size())) &&
                    plain_bytes == (framing_.markers ? frame.plain : frame.bytes).size(),
                "an FPDU is whole words, and without its markers is as long as it says");
        require(shown.view_bytes <= sizeof view, "the view fits its message");
        return {shown.verdict, view.header, {frame.payload.begin(), frame.payload.end()}};
    }

    MpaFraming framing_;
    std::size_t done_ = 0;
    std::optional<u32> announced_;
};

std::vector<Fpdu> fpdus_of(Input stream, MpaFraming framing) {
    Deframer deframer(framing);
    deframer.catch_up(stream);
    return std::move(deframer.fpdus);
}

/// Its segments overlap, and come out of order.
std::vector<Fpdu> fpdus_of_segments(Input stream, const Setting& setting) {
    const std::vector<Input> segments = segments_of(stream, setting);
    capture::Reassembly reassembly;
    Deframer deframer(setting.framing());
    for (const u32 late : {0U, 1U}) {
        for (std::size_t index = 0; index < segments.size(); ++index) {
            if (((setting.order >> (index % 8)) & 1U) == late) {
                const std::ptrdiff_t start = segments[index].data() - stream.data();
                const auto repeated = lesser<std::ptrdiff_t>(setting.overlap, start);
                reassembly.add(start - repeated,
                               stream.subspan(start - repeated, segments[index].size() + repeated), index);
                deframer.catch_up(reassembly.bytes());
            }
        }
    }
    require(text_of(reassembly.bytes()) == text_of(stream) && !reassembly.contradiction(),
            "the segments make up the stream again");
    return std::move(deframer.fpdus);
}

void check_fpdus(Input stream, const Setting& setting) {
    std::vector<Fpdu> fpdus = fpdus_of(stream, setting.framing());
    require(fpdus_of_segments(stream, setting) == fpdus, "the FPDUs are the same however the stream is cut");

    // We build none that is too short for its header.
    std::erase_if(fpdus, [](const Fpdu& fpdu) { return fpdu.header.ulpdu_bytes < fpdu.header.bytes(); });
    const MpaFraming framing{setting.framing().phase, setting.framing().markers, true};
    std::vector<u8> rebuilt;
    for (Fpdu& fpdu : fpdus) {
        append_fpdu(rebuilt, fpdu.header, fpdu.payload, framing.after(static_cast<u32>(rebuilt.size())));
        fpdu.verdict = FpduVerdict::Good;
    }
    require(fpdus_of(rebuilt, framing) == fpdus, "FPDUs survive being framed, with right markers and CRCs");
}

void check_watch(Input stream, const Setting& setting) {
    FpduWatch whole;
    whole.add(stream);
    FpduWatch cut;
    for (const Input segment : segments_of(stream, setting)) {
        cut.add(segment);
    }
    require(cut.is_mixed() == whole.is_mixed() && cut.has_terminate() == whole.has_terminate(),
            "a trace's watch sees the same however the stream is cut");
}

bool same_frame(const StartupFrame& left, const StartupFrame& right) {
    const auto tied = [](const StartupFrame& frame) {
        const MpaOffer& offer = frame.offer;
        return std::tie(frame.peer_to_peer, frame.rejected, offer.revision, offer.enhanced, offer.crc,
                        offer.markers, offer.inbound_reads, offer.outbound_reads, offer.rtrs,
                        offer.private_data);
    };
    return tied(left) == tied(right);
}

void check_negotiation(const StartupFrame& request, MpaFraming wanted) {
    const Response response = respond(request, {.crc = wanted.crc, .markers = wanted.markers});
    if (response.agreement.fault != nullptr) {
        return;
    }
    const ParsedStartup reply =
        parse_startup(StartupKind::Reply, encode_startup(StartupKind::Reply, response.reply));
    require(reply.bytes > 0, "our Reply can be read");
    const Agreement agreement = conclude(request.offer, reply.frame, kMostReads);
    const RdmaSettings& initiator = agreement.settings;
    const RdmaSettings& responder = response.agreement.settings;
    require(agreement.fault != nullptr ||
                (initiator.crc == responder.crc && initiator.send_markers == responder.receive_markers &&
                 initiator.receive_markers == responder.send_markers && initiator.rtr == responder.rtr),
            "both ends agree on CRCs, markers and the ready-to-receive message");
}

/// Returns how long the frame is, if the stream starts with one.
u32 check_startup(StartupKind kind, Input stream, const Setting& setting) {
    const ParsedStartup whole = parse_startup(kind, stream);
    require(whole.bytes <= lesser<std::size_t>(stream.size(), kStartupHeaderBytes + kMostPrivateBytes),
            "a start-up frame is in the stream, and no longer than MPA allows");
    std::size_t arrived = 0;
    for (const Input segment : segments_of(stream, setting)) {
        arrived += segment.size();
        const std::vector<u8> start(stream.data(), stream.data() + arrived);
        const ParsedStartup early = parse_startup(kind, start);
        if (early.fault != nullptr || early.bytes > 0) {
            require(early.fault == whole.fault && early.bytes == whole.bytes &&
                        same_frame(early.frame, whole.frame),
                    "later bytes do not change a start-up frame or its fault");
            break;
        }
        require(whole.bytes == 0 || arrived < whole.bytes, "a start-up frame is taken once it is whole");
    }
    if (whole.bytes > 0) {
        const ParsedStartup again = parse_startup(kind, encode_startup(kind, whole.frame));
        require(again.bytes == whole.bytes && same_frame(again.frame, whole.frame),
                "a start-up frame survives being encoded and parsed");
        if (kind == StartupKind::Request) {
            check_negotiation(whole.frame, setting.framing());
        }
    }
    return whole.bytes;
}

}  // namespace

void check(Input input) {
    Draw draw(input);
    const auto setting = draw.take<Setting>();
    const Input stream = draw.rest();
    const u32 startup_bytes = check_startup(StartupKind::Request, stream, setting) +
                              check_startup(StartupKind::Reply, stream, setting);
    check_fpdus(stream.subspan(startup_bytes), setting);
    check_watch(stream, setting);
}

void seed(Seeds& seeds) {
    for (u8 flags = 0; flags <= (kMarkers | kCrc); ++flags) {
        for (const StartupKind kind : {StartupKind::Request, StartupKind::Reply}) {
            const Setting setting{.flags = flags, .order = 0x12, .overlap = 3, .cuts = {200, 0, 18, 255}};
            std::vector<u8> fpdus;
            for (u8 opcode = 0; opcode <= raw(RdmapOpcode::Terminate); ++opcode) {
                append_fpdu(fpdus, ddp_header(RdmapOpcode{opcode}, RdmaVersion::Ietf),
                            std::vector<u8>(opcode * 17UL, opcode),
                            setting.framing().after(static_cast<u32>(fpdus.size())));
            }
            std::vector<u8> input;
            put(input, setting);
            const MpaOffer offer{.revision = static_cast<u8>(1 + flags / 2), .private_data = {1, 2, 3}};
            std::ranges::copy(encode_startup(kind, request_for(offer)), std::back_inserter(input));
            seeds.add(input);
            std::ranges::copy(fpdus, std::back_inserter(input));
            seeds.add(input);
        }
    }
    seeds.words = {"MPA ID Req Frame", "MPA ID Rep Frame", "\xc1\x40", "\x41\x41", "\x41\x47"};
}

}  // namespace stormsim::fuzz::mpa
