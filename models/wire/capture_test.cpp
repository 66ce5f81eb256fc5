// Our frames against other people's, and our capture files against libpcap.

#include <gmock/gmock.h>
#include <pcap/pcap.h>

#include <system_error>

#include "models/base/input_error.h"
#include "models/wire/checksums.h"
#include "models/wire/frame.h"
#include "models/wire/headers.h"
#include "models/wire/pcap_writer.h"

namespace stormsim {
namespace {

using Frame = std::vector<u8>;
using std::filesystem::path;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using Verdicts = std::map<FrameVerdict, u32>;

constexpr u32 kIp = 14;
constexpr u32 kUdp = 34;
constexpr u32 kBth = 42;

std::vector<std::pair<Duration, Frame>> read_capture(const path& file) {
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    const std::unique_ptr<pcap_t, void (*)(pcap_t*)> capture(
        pcap_open_offline_with_tstamp_precision(file.c_str(), PCAP_TSTAMP_PRECISION_NANO, error.data()),
        pcap_close);
    if (!capture) {
        throw std::runtime_error(error.data());
    }
    EXPECT_EQ(pcap_datalink(capture.get()), DLT_EN10MB);
    std::vector<std::pair<Duration, Frame>> frames;
    pcap_pkthdr header{};
    while (const u8* bytes = pcap_next(capture.get(), &header)) {
        // Picoseconds since 1970 would overflow.
        const auto time = std::chrono::seconds(header.ts.tv_sec % 3600) + header.ts.tv_usec * 1ns;
        frames.emplace_back(time, Frame(bytes, bytes + header.caplen));
    }
    return frames;
}

Verdicts verdicts_of(const path& file) {
    Verdicts verdicts;
    for (const auto& [time, frame] : read_capture(file)) {
        ++verdicts[parse_frame(frame).verdict];
    }
    return verdicts;
}

/// Rebuilds the frames that our chip could send, and returns how many they were. The fields that a sender
/// is free to choose are taken from the original.
u32 expect_same_when_rebuilt(const path& file, bool same_migration_state) {
    u32 rebuilt = 0;
    for (const auto& [time, original] : read_capture(file)) {
        const ParsedFrame parsed = parse_frame(original);
        const Opcode opcode = parsed.headers.opcode;
        if (parsed.verdict != FrameVerdict::Roce ||
            !(is_send(opcode) || is_write(opcode) || is_response(opcode) || opcode == Opcode::ReadRequest)) {
            continue;
        }
        Frame frame(frame_bytes(parsed.headers), 0xee);
        write_headers(frame, parsed.source, {}, {parsed.destination.mac, parsed.destination.ip, parsed.qp},
                      parsed.traffic_class, parsed.headers);
        std::copy_n(&original[parsed.payload_offset], parsed.headers.payload_bytes,
                    &frame[payload_offset(opcode)]);
        UdpHeader::source_port.set(&frame[kUdp], UdpHeader::source_port.get(&original[kUdp]));
        Ipv4Header::identification.set(&frame[kIp], Ipv4Header::identification.get(&original[kIp]));
        Ipv4Header::checksum.set(&frame[kIp], 0);
        Ipv4Header::checksum.set(&frame[kIp], ipv4_checksum({&frame[kIp], Ipv4Header::kBytes}));
        if (!same_migration_state) {
            Bth::migrated.set(&frame[kBth], 0);
        }
        write_icrc(frame);
        Frame padded = original;
        padded.resize(std::max<size_t>(original.size(), kShortestFrameBytes));
        EXPECT_EQ(frame, padded) << file << ", opcode " << u32{raw(opcode)};
        ++rebuilt;
    }
    return rebuilt;
}

path linux_capture(const char* name) { return path(STORMSIM_SOURCE_DIR) / "vectors/captures" / name; }

TEST(LinuxCaptures, AreRebuiltByteForByte) {
    // Of 53 reliable-connection packets, six have immediate data.
    EXPECT_EQ(expect_same_when_rebuilt(linux_capture("rxe-ops.pcap"), false), 47);
    EXPECT_EQ(expect_same_when_rebuilt(linux_capture("rxe-loss-request.pcap"), false), 16);
    EXPECT_EQ(expect_same_when_rebuilt(linux_capture("rxe-rnr-recovered.pcap"), false), 10);
    EXPECT_EQ(expect_same_when_rebuilt(linux_capture("rxe-err-write-bounds.pcap"), false), 4);
}

TEST(LinuxCaptures, HoldThePayloadThatWasPosted) {
    constexpr QpNumber kManagementQp{1};
    for (const auto& [name, posted] : {std::pair{"rxe-ops.pcap", 15186U},
                                       {"rxe-rping-vlan.pcap", 6140},
                                       {"rxe-atomics.pcap", 0},
                                       {"rxe-send-inv.pcap", 19},
                                       {"rxe-uc-pingpong.pcap", 7812},
                                       {"rxe-ud-sidr.pcap", 200}}) {
        u32 packets = 0;
        u32 bytes = 0;
        for (const auto& [time, frame] : read_capture(linux_capture(name))) {
            const ParsedFrame parsed = parse_frame(frame);
            ASSERT_THAT(parsed.verdict, testing::AnyOf(FrameVerdict::Roce, FrameVerdict::Other));
            if (parsed.verdict == FrameVerdict::Roce && parsed.qp != kManagementQp) {
                ++packets;
                bytes += parsed.headers.payload_bytes;
            }
        }
        EXPECT_GT(packets, 0) << name;
        EXPECT_EQ(bytes, posted) << name;
    }
}

class PublicCaptures : public testing::Test {
  protected:
    static path folder() { return path(STORMSIM_SHARED_DIR) / "data/public-captures"; }

    void SetUp() override {
        if (!exists(folder())) {
            GTEST_SKIP() << folder() << " is absent";
        }
    }
};

TEST_F(PublicCaptures, GetTheirKnownIcrcVerdicts) {
    using enum FrameVerdict;
    const std::map<std::string, Verdicts> known{
        {"send.pcap", {{Roce, 9}}},
        {"read2-roce-only.pcap", {{Roce, 13}}},
        {"ib_send_bw_over_roce.pcap", {{Roce, 10}, {Other, 35}}},
        {"nvme-discover.pcap", {{Roce, 61}, {Other, 4}}},
        {"nvme-rdma-25echoTo27.pcap", {{Roce, 45}}},
        {"rocev2-2_test.pcap", {{Roce, 641}}},
        {"rocev1_test.pcap", {{Roce, 301}, {Other, 323}}},
        {"rc-small.pcap", {{BadIcrc, 21}}},
        {"uc-sg.pcap", {{BadIcrc, 17}}},
        {"cnp-connectx4lx.pcap", {{Roce, 1}}},
        {"rocev1-write-ack.pcap", {{Other, 2}}},
    };
    for (const auto& [name, verdicts] : known) {
        EXPECT_EQ(verdicts_of(folder() / "roce" / name), verdicts) << name;
    }
}

TEST_F(PublicCaptures, RewrittenFramesAreGoodWithTheirFirstSourcePort) {
    for (const auto& [name, port] : {std::pair{"rc-small.pcap", 53427}, {"uc-sg.pcap", 57790}}) {
        for (auto& [time, frame] : read_capture(folder() / "roce" / name)) {
            UdpHeader::source_port.set(&frame[kUdp], port);
            EXPECT_EQ(parse_frame(frame).verdict, FrameVerdict::Roce) << name;
        }
    }
}

TEST_F(PublicCaptures, AnAdaptersFramesAreRebuiltByteForByte) {
    EXPECT_EQ(expect_same_when_rebuilt(folder() / "roce/read2-roce-only.pcap", true), 8);
}

TEST_F(PublicCaptures, PauseFramesAreReadAndRebuilt) {
    const auto frames = read_capture(folder() / "other/ethernet-pause.pcap");
    ASSERT_EQ(frames.size(), 2);
    for (const auto& [original, quanta] : {std::pair{frames[0].second, u16{0}}, {frames[1].second, 65535}}) {
        EXPECT_EQ(parse_frame(original).verdict, FrameVerdict::Pause);
        EXPECT_EQ(pause_quanta(original), quanta);
        Frame frame(kPauseFrameBytes, 0xee);
        write_pause(frame, MacAddress{0x000f5d304150}, quanta);
        EXPECT_EQ(frame, Frame(original.begin(), original.end() - 4));
    }
}

path scratch_file() { return path(testing::TempDir()) / ("stormsim-" + std::to_string(getpid()) + ".pcap"); }

TEST(PcapWriter, SortsByTimeAndKeepsNanoseconds) {
    PcapWriter writer(scratch_file());
    writer.write(30ns, Frame{3});
    writer.write(10ns + Duration(999), Frame{1, 1});
    writer.flush_until(20ns);
    EXPECT_THROW(writer.write(19ns, Frame{9}), std::logic_error);
    writer.write(2s + 1ns, Frame{5});
    writer.write(20ns, Frame{2});
    writer.write(30ns, Frame{4});
    writer.close();
    EXPECT_THAT(read_capture(scratch_file()),
                ElementsAre(Pair(10ns, Frame{1, 1}), Pair(20ns, Frame{2}), Pair(30ns, Frame{3}),
                            Pair(30ns, Frame{4}), Pair(2s + 1ns, Frame{5})));
    remove(scratch_file());
}

TEST(PcapWriter, WritesOldFramesAtOnceAndTheRestWhenDestroyed) {
    {
        PcapWriter writer(scratch_file());
        for (u32 index = 0; index < 1000; ++index) {
            writer.write(index * 1us, Frame(1000));
        }
        writer.flush_until(900us);
        EXPECT_GT(file_size(scratch_file()), 800'000);
    }
    EXPECT_EQ(read_capture(scratch_file()).size(), 1000);
    remove(scratch_file());
}

TEST(PcapWriter, NamesAFileThatItCannotCreate) {
    EXPECT_THAT([] { const PcapWriter writer(scratch_file() / "wire.pcap"); },
                testing::ThrowsMessage<InputError>(HasSubstr("wire.pcap: No such file or directory")));
}

TEST(PcapWriter, ReportsAFullDisk) {
    for (const u32 frames : {1, 100}) {
        PcapWriter writer("/dev/full");
        for (u32 index = 0; index < frames; ++index) {
            writer.write(1us, Frame(1000));
        }
        EXPECT_THAT([&] { writer.close(); },
                    testing::ThrowsMessage<std::system_error>(HasSubstr("No space left")));
    }
}

}  // namespace
}  // namespace stormsim
