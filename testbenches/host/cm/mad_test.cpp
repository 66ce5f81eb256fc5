#include "testbenches/host/cm/mad.h"

#include <gtest/gtest.h>

namespace stormsim::cm {
namespace {

TEST(Mad, AnIpv6AddressIsKeptWholeBesideAMappedOne) {
    constexpr IpAddress kIpv4 = mapped(Ipv4Address{0xc0000201});
    constexpr IpAddress kIpv6{0x20010db800000000, 0x0102030405060708};
    for (const IpAddressing& sent : {IpAddressing{kIpv4, kIpv6}, {kIpv6, kIpv4}, {kIpv4, kIpv4}}) {
        const IpAddressing read =
            read_mad(write_mad({.kind = MadKind::SidrReq, .addressing = sent})).value().addressing.value();
        EXPECT_EQ(read.source, sent.source);
        EXPECT_EQ(read.destination, sent.destination);
    }
}

}  // namespace
}  // namespace stormsim::cm
