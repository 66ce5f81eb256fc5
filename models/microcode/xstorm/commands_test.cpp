#include "models/microcode/xstorm/commands.h"

#include <gtest/gtest.h>

#include <cstddef>
#include <cstring>

#include "models/hsi/object_control.h"

namespace stormsim::microcode::commands {
namespace {

/// The command must take 0 and 1 in the byte at `offset` of its settings, and refuse others.
template <class Settings>
void expect_flag_at(HostCommand command, const Settings& settings, std::size_t offset) {
    for (const u8 byte : std::initializer_list<u8>{0, 1, 2, 0xff}) {
        HostData data{};
        std::memcpy(data.words, &settings, sizeof settings);
        bytes_in(data.words)[offset] = byte;
        const MessageHeader input{};
        Outbox outbox{};
        PathTaken path;
        Step step(input, outbox.bytes, &path);
        EXPECT_EQ(start(command, {}, data.words, step),
                  byte <= 1 ? CommandResult::Success : CommandResult::BadParameter)
            << Settings::kRecordName << " with " << int{byte} << " at " << offset;
    }
}

TEST(Commands, AFlagThatIsNeitherZeroNorOneIsRefused) {
    expect_flag_at(HostCommand::CloseStream, CloseSettings{}, offsetof(CloseSettings, terminate));
    expect_flag_at(HostCommand::StartRdma, RdmaSettings{}, offsetof(RdmaSettings, crc));

    KeySettings key{};
    key.kind = KeyKind::Region;
    key.region.page_log2 = 12;
    expect_flag_at(HostCommand::CreateKey, key, offsetof(KeySettings, list_is_new));

    OpenSettings open{};
    open.reassembly_bytes = kSmallestReassemblyRing;
    open.tcp.mss = 1460;
    open.tcp.receive_window = open.tcp.initial_rto = open.tcp.min_rto = open.tcp.max_rto = 1000;
    open.tcp.ack_interval = 1;
    for (const std::size_t offset : {offsetof(OpenSettings, path.tagged), offsetof(OpenSettings, tcp.nagle),
                                     offsetof(OpenSettings, peer.sack_permitted)}) {
        expect_flag_at(HostCommand::OpenStream, open, offset);
    }
}

}  // namespace
}  // namespace stormsim::microcode::commands
