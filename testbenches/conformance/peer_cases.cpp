// FPDUs that the peer has no business sending.

#include "testbenches/conformance/cases.h"

namespace stormsim::conformance {
namespace {

using HeaderChange = std::function<void(DdpHeader&)>;

/// An event whose terminate code has the same name.
Case refusal(const std::string& test, const std::string& name, u32 number, u32 code,
             std::optional<u32> by_default, std::function<void(Bench&)> provoke,
             const std::vector<Fact>& more = {}) {
    Case made{test, {term(name, code, by_default), event(name, number)}, std::move(provoke), {}, false};
    made.facts.insert(made.facts.end(), more.begin(), more.end());
    return made;
}

/// A sound message but for the change.
auto changed(RdmapOpcode opcode, const HeaderChange& change) {
    return [=](Bench& bench) {
        ScriptedPeer& peer = bench.connect();
        const Sge buffer = bench.region();
        bench.post_receive({buffer});
        DdpHeader header = opcode == RdmapOpcode::Write
                               ? peer.header(RdmapOpcode::Write, buffer.key, buffer.address)
                               : peer.header(opcode);
        change(header);
        bench.hear(header, opcode == RdmapOpcode::ReadRequest ? ScriptedPeer::read_request(buffer, Key{1}, {})
                                                              : Bench::pattern(8));
    };
}

using Target = std::function<Sge(Bench&)>;

auto aimed_at(RdmapOpcode opcode, const Target& target) {
    return [=](Bench& bench) {
        const Sge sge = target(bench);
        ScriptedPeer& peer = bench.connect();
        if (opcode == RdmapOpcode::Write) {
            bench.hear(peer.header(RdmapOpcode::Write, sge.key, sge.address), Bench::pattern(sge.bytes));
        } else {
            bench.hear(peer.header(RdmapOpcode::ReadRequest), ScriptedPeer::read_request(sge, Key{1}, {}));
        }
    };
}

Sge on_a_closed_qp(Bench& bench) {
    bench.setup.offer.access = Access::LocalWrite;
    return bench.region();
}

void wrong_crc(Bench& bench) {
    ScriptedPeer& peer = bench.connect();
    peer.add(peer.header(RdmapOpcode::Write), {});
    peer.stream.back() ^= 1U;
    peer.flush();
}

void wrong_marker(Bench& bench) {
    bench.setup.offer.markers = true;
    bench.setup.offer.crc = false;  // Or that would be wrong too
    ScriptedPeer& peer = bench.connect({.crc = false});
    peer.add(peer.header(RdmapOpcode::Write), Bench::pattern(600));
    peer.stream.at(kMarkerInterval + 3) ^= 4U;
    peer.flush();
}

void too_many_reads(Bench& bench) {
    bench.setup.offer.inbound_reads = 2;
    const Sge source = bench.region(64 * 1024);
    ScriptedPeer& peer = bench.connect();
    for (int read = 0; read < 3; ++read) {
        peer.add(peer.header(RdmapOpcode::ReadRequest), ScriptedPeer::read_request(source, Key{1}, {}));
    }
    peer.flush();
}

Cases form_cases() {
    const Fact reads{Kind::Queue, "IRQ", 3};
    return {
        refusal("ShortReadRequest", "LLP_INTEGRITY_INVALID_SEGMENT_SIZE", 4, 0x1000, {},
                [](Bench& bench) {
                    bench.hear(bench.connect().header(RdmapOpcode::ReadRequest), Bench::pattern(27));
                }),
        refusal("WrongCrc", "LLP_INTEGRITY_INVALID_CRC", 5, 0x0202, 0x2002, wrong_crc,
                {{Kind::EventType, "ERROR", 1}, {Kind::Source, "QP", 1}, {Kind::Queue, "NONE", 0}}),
        refusal("WrongMarker", "LLP_INTEGRITY_BAD_FPDU", 6, 0x0203, 0x2003, wrong_marker),
        refusal("UntaggedDdpVersion", "REMOTE_INVALID_DDP_VERSION", 7, 0x1206, {},
                changed(RdmapOpcode::Send, [](DdpHeader& header) { header.ddp_control ^= 3U; })),
        refusal("TaggedDdpVersion", "REMOTE_INVALID_DDP_VERSION", 7, 0x1206, 0x1104,
                changed(RdmapOpcode::Write, [](DdpHeader& header) { header.ddp_control ^= 3U; })),
        refusal("RdmapVersion", "REMOTE_INVALID_RDMA_VERSION", 8, 0x0205, {},
                changed(RdmapOpcode::Send, [](DdpHeader& header) { header.rdmap_control ^= 0xc0U; })),
        refusal("UndefinedOpcode", "REMOTE_UNEXPECTED_OPCODE", 9, 0x0206, {},
                changed(RdmapOpcode::Send, [](DdpHeader& header) { header.rdmap_control |= 0xfU; })),
        refusal("UndefinedQueue", "REMOTE_INVALID_DDP_QUEUE_NUMBER", 10, 0x1201, {},
                changed(RdmapOpcode::Send, [](DdpHeader& header) { header.queue = DdpQueue{3}; })),
        refusal("ReadsDisabled", "REMOTE_READ_REQUEST_DISABLED", 11, 0x1201, 0x0102,
                aimed_at(RdmapOpcode::ReadRequest, on_a_closed_qp)),
        refusal("WritesDisabled", "REMOTE_WRITE_OR_READ_RESPONSE_DISABLED", 12, 0, 0x0102,
                aimed_at(RdmapOpcode::Write, on_a_closed_qp)),
        refusal("ReadRequestWithOffset", "REMOTE_INVALID_READ_REQUEST", 13, 0, 0x02ff,
                changed(RdmapOpcode::ReadRequest, [](DdpHeader& header) { header.message_offset = 4; })),
        refusal("ReadRequestNotLast", "REMOTE_NO_L_BIT", 14, 0x0207, {},
                changed(RdmapOpcode::ReadRequest,
                        [](DdpHeader& header) { header.ddp_control ^= DdpHeader::kLast; })),
        refusal("SendMsnBehind", "RQ_PROTECTION_INVALID_MSN_RANGE", 22, 0x1202, 0x1203,
                changed(RdmapOpcode::Send, [](DdpHeader& header) { --header.msn; }),
                {{Kind::Queue, "RQ", 2}}),
        refusal("SendMsnAhead", "RQ_PROTECTION_INVALID_MSN_GAP", 23, 0x1202, 0x1203,
                changed(RdmapOpcode::Send, [](DdpHeader& header) { ++header.msn; })),
        refusal("TooManyReads", "IRQ_PROTECTION_TOO_MANY_READ_REQUEST", 24, 0x1203, 0x1202, too_many_reads,
                {reads}),
        refusal("ReadMsnAhead", "IRQ_PROTECTION_INVALID_MSN_GAP", 25, 0x1203, {},
                changed(RdmapOpcode::ReadRequest, [](DdpHeader& header) { ++header.msn; })),
        refusal("ReadMsnBehind", "IRQ_PROTECTION_INVALID_MSN_RANGE", 26, 0x1203, {},
                changed(RdmapOpcode::ReadRequest, [](DdpHeader& header) { --header.msn; })),
        {"SendWithOffset",
         {event("LOCAL_CATASTROPHIC_ERROR", 65)},
         changed(RdmapOpcode::Send, [](DdpHeader& header) { header.message_offset = 4; })},
    };
}

}  // namespace

const std::array<BadSge, 5>& bad_sges() {
    static const std::array<BadSge, 5> kBad{{
        {"UnknownKey",
         [](Bench& bench) {
             return with(bench.region(), [](Sge& sge) { sge.key = Key{raw(sge.key) ^ 1U}; });
         }},
        {"OutOfBounds", [](Bench& bench) { return with(bench.region(), [](Sge& sge) { ++sge.bytes; }); }},
        {"WithoutRights", [](Bench& bench) { return bench.region(64, Access::None); }},
        {"OtherPd", [](Bench& bench) { return bench.region(64, Access::All, bench.verbs().allocate_pd()); }},
        {"Wrapping",
         [](Bench& bench) {
             return with(bench.region(), [](Sge& sge) { sge.address = VirtualAddress{~u64{7}}; });
         }},
    }};
    return kBad;
}

Cases peer_cases() {
    struct Protection {
        const char* name;
        u32 write_event, write_code, write_default, read_event, read_code;
    };
    constexpr Protection kProtections[] = {{"INVALID_STAG", 15, 0x1100, 0x1100, 27, 0x0100},
                                           {"TAGGED_BOUNDS_VIOLATION", 16, 0x1101, 0x1101, 28, 0x0101},
                                           {"TAGGED_ACCESS_VIOLATION", 17, 0x1102, 0x0102, 29, 0x0102},
                                           {"TAGGED_INVALID_PD", 18, 0x1102, 0x1102, 30, 0x0103},
                                           {"WRAP_ERROR", 19, 0x1103, 0x1103, 31, 0x0104}};
    Cases cases = form_cases();
    for (std::size_t index = 0; index < bad_sges().size(); ++index) {
        const auto& [fault, target] = bad_sges()[index];
        const Protection& each = kProtections[index];
        const std::string name = std::string("PROTECTION_") + each.name;
        cases.push_back(refusal("PeerWrite" + fault, name, each.write_event, each.write_code,
                                each.write_default, aimed_at(RdmapOpcode::Write, target)));
        cases.push_back(refusal("PeerRead" + fault, "IRQ_" + name, each.read_event, each.read_code, {},
                                aimed_at(RdmapOpcode::ReadRequest, target)));
    }
    return cases;
}

}  // namespace stormsim::conformance
