// What the connection manager says and understands, against the RFCs and against Linux.

#include <gmock/gmock.h>
#include <pcap/pcap.h>

#include <filesystem>

#include "testbenches/host/connection/mpa_startup.h"
#include "testbenches/host/connection/neighbours.h"

namespace stormsim {
namespace {

using Octets = std::vector<u8>;
using enum StartupKind;

Octets startup_bytes(StartupKind kind, const Octets& behind_key) {
    const std::string key = kind == Request ? "MPA ID Req Frame" : "MPA ID Rep Frame";
    Octets bytes(key.begin(), key.end());
    bytes.insert(bytes.end(), behind_key.begin(), behind_key.end());
    return bytes;
}

/// With CRC, and RFC 6581's word.
Octets enhanced_bytes(StartupKind kind, u32 word) {
    return startup_bytes(kind, {0x50, 2, 0, 4, static_cast<u8>(word >> 24U), static_cast<u8>(word >> 16U),
                                static_cast<u8>(word >> 8U), static_cast<u8>(word)});
}

StartupFrame enhanced_frame(StartupKind kind, u32 word) {
    return parse_startup(kind, enhanced_bytes(kind, word)).frame;
}

TEST(MpaStartup, FramesHaveTheLayoutOfTheRfcs) {
    EXPECT_EQ(encode_startup(Request, request_for({.revision = 1, .markers = true, .private_data = {7, 8}})),
              startup_bytes(Request, {0xc0, 1, 0, 2, 7, 8}));
    EXPECT_EQ(encode_startup(Reply, {.offer = {.enhanced = false, .crc = false}, .rejected = true}),
              startup_bytes(Reply, {0x20, 2, 0, 0}));
    EXPECT_EQ(
        encode_startup(Request, request_for({.inbound_reads = 3, .outbound_reads = 5, .rtrs = {Rtr::Send}})),
        enhanced_bytes(Request, 0xc003'0005));
    EXPECT_EQ(encode_startup(Request, request_for({.rtrs = {}})), enhanced_bytes(Request, 0x0020'0020));
}

TEST(MpaStartup, FrameCutAtAnyByteWaitsForTheRest) {
    const MpaOffer offer{.private_data = Octets(508, 0xa5)};
    Octets stream = encode_startup(Reply, {offer});
    const std::size_t whole = stream.size();
    stream.resize(whole + 9, 0xff);
    for (std::size_t cut = 0; cut <= stream.size(); ++cut) {
        const ParsedStartup parsed = parse_startup(Reply, Octets(stream.begin(), stream.begin() + cut));
        ASSERT_EQ(parsed.fault, nullptr) << cut;
        ASSERT_EQ(parsed.bytes, cut < whole ? 0 : 532) << cut;
        ASSERT_TRUE(cut < whole || parsed.frame.offer.private_data == offer.private_data);
    }
}

TEST(MpaStartup, MalformedFramesAreNamed) {
    for (const auto& [bytes, fault] : {std::pair{Octets{'G', 'E', 'T'}, "key"},
                                       {startup_bytes(Reply, {}), "key"},
                                       {startup_bytes(Request, {0, 3, 0, 0}), "revision"},
                                       {startup_bytes(Request, {0, 1, 2, 1}), "length"},
                                       {startup_bytes(Request, {0x10, 2, 0, 3}), "length"}}) {
        EXPECT_THAT(parse_startup(Request, bytes).fault, testing::HasSubstr(fault));
    }
    // Revision 1 has no S bit, a Request no R bit, and reserved bits are not checked.
    const ParsedStartup parsed = parse_startup(Request, startup_bytes(Request, {0x3f, 1, 0, 0}));
    EXPECT_EQ(parsed.bytes, 20);
    EXPECT_FALSE(parsed.frame.offer.enhanced || parsed.frame.rejected);
}

TEST(MpaStartup, ResponderAnswersAsRfc6581Says) {
    struct Case {
        u32 request;
        MpaOffer own;
        u32 reply;
    };
    const Case cases[] = {// Flag A comes back even from one that wanted no RTR, and a Read needs an IRD.
                          {0x8020'4001, {.inbound_reads = 0, .outbound_reads = 64, .rtrs = {}}, 0x8001'4020},
                          {0x8001'c001, {.inbound_reads = 1}, 0x8001'8001},  // What siw asks and answers
                          {0xc004'c004, {.rtrs = {Rtr::Send, Rtr::Read}}, 0xc020'0004},  // One RTR of several
                          {0x8004'4004, {.rtrs = {Rtr::Write}}, 0x8020'8004},  // None in common: its own
                          {0x4004'c004, {}, 0x0020'0004},  // Without A, B to D mean nothing
                          {0x3fff'0004, {}, 0x0020'3fff},
                          {0x0004'3fff, {}, 0x3fff'0004}};
    for (const Case& each : cases) {
        EXPECT_EQ(encode_startup(Reply, respond(enhanced_frame(Request, each.request), each.own).reply),
                  enhanced_bytes(Reply, each.reply))
            << std::hex << each.request;
    }
    EXPECT_EQ(
        encode_startup(Reply,
                       respond(parse_startup(Request, startup_bytes(Request, {0, 1, 0, 0})).frame, {}).reply),
        startup_bytes(Reply, {0x40, 1, 0, 0}));
    EXPECT_NE(respond(enhanced_frame(Request, 0), {.revision = 1}).agreement.fault, nullptr);
}

TEST(MpaStartup, InitiatorAdoptsTheReplyOrTerminates) {
    const MpaOffer own{.inbound_reads = 4, .outbound_reads = 8, .rtrs = {Rtr::Read, Rtr::Write}};
    const auto terms = [&](u32 word) {
        const Agreement agreement = conclude(own, enhanced_frame(Reply, word), 16);
        EXPECT_EQ(agreement.fault, nullptr);
        const RdmaSettings& settings = agreement.settings;
        return std::tuple(int{settings.inbound_read_limit}, int{settings.outbound_read_limit}, settings.rtr);
    };
    EXPECT_EQ(terms(0x8002'c010), std::tuple(16, 2, Rtr::Read));
    EXPECT_EQ(terms(0x8000'c001), std::tuple(4, 0, Rtr::Write));
    EXPECT_EQ(terms(0xbfff'bfff), std::tuple(4, 8, Rtr::Write));
    for (const auto& [reply, code] :
         {std::pair{enhanced_frame(Reply, 0x8008'8011), 0x2006},
          {enhanced_frame(Reply, 0xc008'0004), 0x2007},
          {enhanced_frame(Reply, 0x0008'8004), 0x2007},
          {parse_startup(Reply, startup_bytes(Reply, {0, 1, 0, 0})).frame, 0x2005}}) {
        EXPECT_EQ(conclude(own, reply, 16).terminate, static_cast<TerminateCode>(code));
    }
}

std::vector<Octets> first_frames(const std::filesystem::path& file, u32 count) {
    char error[PCAP_ERRBUF_SIZE];
    std::vector<Octets> frames;
    if (pcap_t* const capture = pcap_open_offline(file.c_str(), error)) {
        pcap_pkthdr header{};
        for (const u8* bytes = nullptr;
             frames.size() < count && (bytes = pcap_next(capture, &header)) != nullptr;) {
            Octets& frame = frames.emplace_back(bytes, bytes + header.caplen);
            frame.resize(std::max<std::size_t>(frame.size(), 60));
        }
        pcap_close(capture);
    }
    return frames;
}

TEST(Neighbours, QueriesAndAnswersAreThoseOfLinux) {
    struct Case {
        const char* file;
        u32 query;
        NetworkInterface asker;
        NetworkInterface owner;
    };
    constexpr MacAddress kOne{0x020000000001};
    constexpr MacAddress kTwo{0x020000000002};
    constexpr u64 kPrefix = 0x2001'0db8'0000'0000;
    const auto ipv4 = [](u32 host) { return mapped(Ipv4Address{0xc0000200 + host}); };
    for (const Case& each : {Case{"siw-rping-p2p.pcap", 0, {kTwo, ipv4(2)}, {kOne, ipv4(1)}},
                             {"siw-rping-vlan.pcap", 0, {kTwo, ipv4(130), 100}, {kOne, ipv4(129), 100}},
                             {"siw-rping-ipv6.pcap", 3, {kOne, {kPrefix, 1}}, {kTwo, {kPrefix, 2}}}}) {
        const auto frames =
            first_frames(std::filesystem::path(STORMSIM_SHARED_DIR) / "data/linux-captures" / each.file, 5);
        if (frames.empty()) {
            GTEST_SKIP() << "needs " << each.file;
        }
        EXPECT_EQ(neighbour_query(each.asker, each.owner.address), frames[each.query]) << each.file;
        EXPECT_EQ(read_neighbour_frame(each.owner, frames[each.query]).answer, frames[each.query + 1])
            << each.file;
        const NeighbourNews news = read_neighbour_frame(each.asker, frames[each.query + 1]);
        EXPECT_EQ(news.learnt.value_or(Neighbour{}).mac, each.owner.mac);
        EXPECT_TRUE(news.answer.empty());
    }
}

TEST(Neighbours, OnlyAWholeQueryForOurAddressOnOurVlanIsAnswered) {
    for (const IpAddress& address : {mapped(Ipv4Address{0xc0000201}), IpAddress{0x2001'0db8'0000'0000, 1}}) {
        const IpAddress other{address.high, address.low + 1};
        const NetworkInterface owner{MacAddress{2}, address, 5};
        const auto answers = [&](const Octets& frame) {
            return !read_neighbour_frame(owner, frame).answer.empty();
        };
        Octets query = neighbour_query({MacAddress{4}, other, 0xe005}, address);
        EXPECT_TRUE(answers(query));
        EXPECT_FALSE(answers(neighbour_query({MacAddress{4}, other, 6}, address)));
        EXPECT_FALSE(answers(neighbour_query({MacAddress{4}, other}, address)));
        EXPECT_FALSE(answers(neighbour_query({MacAddress{4}, other, 5}, other)));
        for (u32 cut = 0; cut < (is_ipv4(address) ? 46 : 90); ++cut) {
            EXPECT_FALSE(answers(Octets(query.begin(), query.begin() + cut))) << cut;
        }
        query.back() ^= 1U;  // ARP's padding, or under ICMPv6's checksum
        EXPECT_EQ(answers(query), is_ipv4(address));
    }
}

}  // namespace
}  // namespace stormsim
