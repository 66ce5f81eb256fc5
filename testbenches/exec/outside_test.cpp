// The far end of the link: an outside peer, which the test plays, and the relay.

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>
#include <future>

#include "models/io/file.h"
#include "testbenches/exec/testing.h"

namespace stormsim::exec {
namespace {

std::string from_hex(std::string digits) {
    std::erase(digits, ' ');
    std::string bytes;
    for (std::size_t at = 0; at < digits.size(); at += 2) {
        bytes += static_cast<char>(std::stoi(digits.substr(at, 2), nullptr, 16));
    }
    return bytes;
}

/// RFC 826, between storm0 and 192.0.2.99 at 02:00:00:00:00:77.
const std::string kPeerAsks = from_hex(
    "ffffffffffff 020000000077 0806 0001 0800 06 04 0001 020000000077 c0000263 000000000000 c0000201");
const std::string kNicAnswers = from_hex(
    "020000000077 020000000001 0806 0001 0800 06 04 0002 020000000001 c0000201 020000000077 c0000263");
const std::string kNicAsks = from_hex(
    "ffffffffffff 020000000001 0806 0001 0800 06 04 0001 020000000001 c0000201 000000000000 c0000263");
const std::string kPeerAnswers = from_hex(
    "020000000001 020000000077 0806 0001 0800 06 04 0002 020000000077 c0000263 020000000001 c0000201");

class Outside : public ExecTest {
  protected:
    Outside() {
        sockaddr_un address{.sun_family = AF_UNIX};
        (*this / "link").native().copy(address.sun_path, sizeof address.sun_path - 1);
        EXPECT_EQ(bind(listener_.descriptor(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
        EXPECT_EQ(listen(listener_.descriptor(), 1), 0);
    }
    void TearDown() override { write("done", ""); }

    /// Runs the script with the test as the peer, and goes on until `finish`.
    void start(const std::string& options, const std::string& text = "") {
        exit_ = std::async(std::launch::async, [=, this] {
            return script("--peer qemu:link " + options, text + "\nuntil [ -e done ]; do sleep 0.02; done");
        });
        link_.emplace(accept_from(listener_), "the link");
    }

    Exit finish() {
        write("done", "");
        return exit_.get();
    }

    static int accept_from(const File& listener) {
        pollfd caller{.fd = listener.descriptor(), .events = POLLIN};
        return poll(&caller, 1, 60'000) == 1 ? accept4(caller.fd, nullptr, nullptr, SOCK_CLOEXEC) : -1;
    }

    static std::string take(const File& socket, std::size_t count) {
        std::string bytes(count, '\0');
        if (recv(socket.descriptor(), bytes.data(), count, MSG_WAITALL) != static_cast<ssize_t>(count)) {
            throw std::runtime_error("the socket has closed");
        }
        return bytes;
    }

    static std::string framed(const std::string& frame) {
        return from_hex(fmt::format("{:08x}", frame.size())) + frame;
    }

    void give(const std::string& bytes) const { link_.value().write(bytes); }

    [[nodiscard]] std::string next_frame() const {
        u32 length = 0;
        std::memcpy(&length, take(link_.value(), 4).data(), 4);
        return take(link_.value(), be32toh(length));
    }

    void unplug() { link_.reset(); }

  private:
    File listener_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "the listener"};
    std::future<Exit> exit_;
    std::optional<File> link_;
};

TEST_F(Outside, TheOneNicAnswersArpInFramesCutAnywhere) {
    for (const char* protocol : {"roce", "iwarp"}) {
        std::filesystem::remove(*this / "done");
        start(fmt::format("--pcap --trace --set protocol={}", protocol), "ls $SYSFS_PATH/class/infiniband");
        const std::string request = framed(kPeerAsks);
        give(request + request.substr(0, 2));
        EXPECT_THAT(next_frame(), testing::StartsWith(kNicAnswers));
        give(request.substr(2) + request.substr(0, 20));
        EXPECT_THAT(next_frame(), testing::StartsWith(kNicAnswers));
        const Exit exit = finish();
        ASSERT_THAT(exit, Succeeded());
        EXPECT_EQ(exit.out, "storm0\n");
        EXPECT_EQ(stored_result()["peer"]["frames_received"], 2);
        EXPECT_EQ(read("out/wire.pcap").size(), 24 + 4 * (16 + 60)) << "both ways, and padded";
        EXPECT_EQ(stormsim("replay out/trace.jsonl.zst").code, 0);
    }
}

TEST_F(Outside, FramesComeAtTheRateOfTheLinkAndSomeAreLost) {
    start("--set link.rate=1Gb/s --set link.loss=10%");
    std::string burst = framed(std::string(1519, '\2')) + framed("short");
    for (int count = 0; count < 1000; ++count) {
        burst += framed(std::string(226, '\2'));
    }
    for (int count = 0; count < 10; ++count) {
        burst += framed(kPeerAsks);
    }
    give(burst);
    EXPECT_THAT(next_frame(), testing::StartsWith(kNicAnswers));
    const Exit exit = finish();
    ASSERT_THAT(exit, Succeeded());
    EXPECT_THAT(exit.err, testing::HasSubstr("2 frame(s) of the peer"));
    const nlohmann::json stored = stored_result();
    EXPECT_GT(stored["simulated_time_ns"], 1000 * (226 + 24) * 8);
    EXPECT_NEAR(stored["frames"]["dropped"].get<double>(), 100, 40);
}

TEST_F(Outside, AQpWithoutTheManagerFindsItsPeerByArp) {
    // The test is also ibv_rc_pingpong's server, which names QP 0x123 at 192.0.2.99.
    const File server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "the server");
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htobe32(INADDR_LOOPBACK)}};
    socklen_t bytes = sizeof address;
    auto* const place = reinterpret_cast<sockaddr*>(&address);
    ASSERT_TRUE(bind(server.descriptor(), place, bytes) == 0 && listen(server.descriptor(), 1) == 0 &&
                getsockname(server.descriptor(), place, &bytes) == 0);
    start("", fmt::format("ibv_rc_pingpong -g 0 -e -s 8 -p {} 127.0.0.1 &", be16toh(address.sin_port)));
    const File client(accept_from(server), "the client");
    const char answer[] = "0000:000123:000001:00000000000000000000ffffc0000263";
    take(client, sizeof answer);
    client.write({answer, sizeof answer});

    EXPECT_THAT(next_frame(), testing::StartsWith(kNicAsks));
    give(framed(kPeerAnswers));
    std::string send = next_frame();
    while (send.starts_with(kNicAsks)) {
        send = next_frame();
    }
    EXPECT_EQ(send.substr(0, 14), from_hex("020000000077 020000000001 0800"));
    EXPECT_EQ(send.substr(30, 4), from_hex("c0000263"));
    EXPECT_EQ(send.substr(47, 3), from_hex("000123"));
    EXPECT_THAT(finish(), Succeeded());
}

TEST_F(Outside, APeerThatLeavesGivesAWarning) {
    start("");
    unplug();
    const Exit exit = finish();
    EXPECT_THAT(exit, Succeeded());
    EXPECT_THAT(exit.err, testing::HasSubstr("the peer went away"));
}

TEST_F(Outside, WhatIsNoPeerIsRefused) {
    start("");
    give("{\"QMP\": {}}");
    const Exit exit = finish();
    EXPECT_EQ(exit.code, 125);
    EXPECT_THAT(exit.err, testing::HasSubstr("no QEMU stream"));
    for (const char* wrong : {"''", "link", "qemu:", "qemu:absent", "qemu:empty.json", "tap:storm-absent",
                              "qemu:link --set fabric.topology=star"}) {
        const Exit refused = stormsim(fmt::format("exec --peer {} -- true", wrong));
        EXPECT_EQ(refused.code, 125) << wrong;
        EXPECT_THAT(refused.err, testing::HasSubstr("--peer")) << wrong;
    }
}

TEST_F(Outside, TwoProgramsOnOneNicTalkThroughTheFarEnd) {
    const Exit exit = pair("", "sh -c 'exec ibv_rc_pingpong -g 0 -c -e -n 5 \"$@\" -d storm0' -");
    ASSERT_THAT(exit, Succeeded());
    EXPECT_THAT(exit.out, testing::Not(testing::HasSubstr("invalid data")));
    const nlohmann::json nodes = stored_result()["nodes"];
    EXPECT_GE(nodes[0]["mac"]["frames_received"], 2 * 5 * 4);
    EXPECT_EQ(nodes[1]["mac"]["frames_received"], 0);
}

}  // namespace
}  // namespace stormsim::exec
