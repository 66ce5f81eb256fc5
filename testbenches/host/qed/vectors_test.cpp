// Replays what libqedr did for given verbs calls, and compares our data path with it.

#include <gtest/gtest.h>

#include <cstring>
#include <deque>

#include "models/hsi/qed/bar.h"
#include "models/hsi/qed/test_vectors.h"
#include "testbenches/host/qed/completion_queue.h"

namespace stormsim::qed {
namespace {

constexpr u32 kRingBytes = 4096;
constexpr u32 kFirstCid = 582;
constexpr CqNumber kCq{837};
constexpr u64 kQpHandle = 0x1122334455667788;

const std::map<std::string, SendOpcode> kOpcodes = {{"SEND", SendOpcode::Send},
                                                    {"RDMA_WRITE", SendOpcode::Write},
                                                    {"RDMA_READ", SendOpcode::Read},
                                                    {"SEND_WITH_INV", SendOpcode::Send}};

const std::map<std::string, CompletionKind> kKinds = {{"SEND", CompletionKind::Send},
                                                      {"RDMA_WRITE", CompletionKind::Write},
                                                      {"RDMA_READ", CompletionKind::Read},
                                                      {"RECV", CompletionKind::Receive}};

/// Immediate data and atomics are not served. libqedr refuses binds and local invalidations, which this
/// driver posts as the kernel's would, and reports an undefined responder status as success.
bool is_covered(const Json& vector) {
    for (const Json& step : vector["steps"]) {
        for (const Json& request : step["in"].value("wrs", Json::array())) {
            if (!kOpcodes.contains(request.value("opcode", "SEND"))) {
                return false;
            }
        }
        for (const Json& entry : step["in"].value("cqes", Json::array())) {
            const std::vector<u8> cqe = bytes_of(entry["bytes"]);
            const bool responder = Cqe::type.get(cqe.data()) == raw(CqeType::Responder);
            const bool further_flags = cqe[30] >= 16;
            if (further_flags ||
                (responder && Cqe::status.get(cqe.data()) >= std::size(kResponderStatuses))) {
                return false;
            }
        }
    }
    return true;
}

class Replay final : public Platform, public ObjectDirectory, public DeviceSink {
  public:
    explicit Replay(Protocol protocol) : host_{*this, memory_, application_, *this, *this, protocol} {}

    void step(const Json& in, const Json& out) {
        doorbells_.clear();
        std::map<std::string, std::vector<u8>> expected = {{"sq", contents("sq")}, {"rq", contents("rq")}};
        if (in["call"] == "poll_cq") {
            poll(in, out);
        } else if (in["call"] == "req_notify_cq") {
            cq_.arm(in["solicited_only"] != 0);
        } else {
            EXPECT_EQ(post(in).ok(), out["rc"] == 0);
        }

        Doorbells doorbells;
        for (const Json& doorbell : out["doorbells"]) {
            doorbells.emplace_back(number(doorbell["offset"]), bytes_of(doorbell["bytes"]));
        }
        EXPECT_EQ(doorbells_, doorbells);

        // What a refused post leaves beyond the producer is no part of the interface.
        for (const Json& run : out["rc"] < 0 ? Json::array() : out["memory"]) {
            const std::vector<u8> theirs = bytes_of(run["bytes"]);
            const std::vector<u8> defined = bytes_of(run["defined"]);
            const std::vector<u8> ours = contents(run["area"]);
            for (size_t i = 0, at = run["offset"]; i < theirs.size(); ++i, ++at) {
                expected.at(run["area"])[at] = defined[i] != 0 ? theirs[i] : ours[at];
            }
        }
        for (const auto& [area, bytes] : expected) {
            EXPECT_EQ(contents(area), bytes) << area;
        }
    }

    /// Empty if the request is refused.
    std::vector<u8> first_wqe(const SendRequest& request) {
        std::vector<u8> ring =
            qp_.post_send({&request, 1}).ok() ? contents("sq") : std::vector<u8>(kRingBytes);
        ring.resize(SendWqe::elements.get(ring.data()) * kElementBytes);
        return ring;
    }

    void write_bar(u32 offset, std::span<const u8> bytes) override {
        const bool in_iwarp_page = host_.protocol == Protocol::Iwarp && offset != bar::kCqDoorbell;
        doorbells_.emplace_back(offset - (in_iwarp_page ? bar::kIwarpPage : 0),
                                std::vector(bytes.begin(), bytes.end()));
    }
    void set_interrupt_handler(std::function<void()> /*handler*/) override {}
    void set_timer(Duration /*time*/, std::function<void()> /*handler*/) override {}
    [[nodiscard]] Duration now() const override { return {}; }
    void suspend(Duration /*deadline*/) override {}
    void wake(Duration /*time*/) override {}

    WorkQueues* queues_of(u64 handle) override { return handle == kQpHandle ? &qp_ : nullptr; }
    void reaped(SrqNumber /*srq*/) override {}
    HostAddress store_page_list(QpNumber /*qp*/, std::span<const HostAddress> /*pages*/) override {
        return HostAddress{0xb1b2b3b4b5b6b7b8};
    }
    void command_ended(u32 /*echo*/, CommandResult /*result*/) override {}
    void cq_notified(u64 /*handle*/) override {}
    void event_raised(const DeviceEvent& /*event*/) override {}

  private:
    using Doorbells = std::vector<std::pair<u64, std::vector<u8>>>;

    [[nodiscard]] std::vector<u8> contents(const std::string& area) const {
        std::vector<u8> bytes(kRingBytes);
        memory_.load(area == "sq" ? send_ring_ : receive_ring_, bytes);
        return bytes;
    }

    std::vector<Sge> sges_of(const Json& request) {
        std::vector<Sge> sges;
        for (const Json& sge : request["sg_list"]) {
            if (sge.contains("data")) {
                sges.push_back({application_.allocate(sge["length"]), sge["length"]});
                application_.write(sges.back().address, bytes_of(sge["data"]));
            } else {
                sges.push_back(
                    {VirtualAddress{number(sge["addr"])}, sge["length"], Key(number(sge["lkey"]))});
            }
        }
        return sges;
    }

    PostResult post(const Json& in) {
        std::deque<std::vector<Sge>> sges;
        std::vector<SendRequest> sends;
        std::vector<ReceiveRequest> receives;
        for (const Json& request : in["wrs"]) {
            const Json flags = request.value("send_flags", Json::array());
            const auto has = [&](const char* flag) {
                return std::count(flags.begin(), flags.end(), flag) > 0;
            };
            receives.push_back({number(request["wr_id"]), sges.emplace_back(sges_of(request))});
            sends.push_back(
                {.id = receives.back().id,
                 .opcode = kOpcodes.at(request.value("opcode", "SEND")),
                 .sges = sges.back(),
                 .remote_address = VirtualAddress{number(request.value("remote_addr", "0"))},
                 .remote_key = Key(number(request.value("rkey", request.value("invalidate_rkey", "0")))),
                 .signalled = has("SIGNALED"),
                 .solicited = has("SOLICITED"),
                 .fence = has("FENCE"),
                 .inline_data = has("INLINE"),
                 .invalidate = request.contains("invalidate_rkey")});
        }
        return in["call"] == "post_send" ? qp_.post_send(sends) : qp_.post_recv(receives);
    }

    void poll(const Json& in, const Json& out) {
        std::optional<Key> invalidated;
        for (const Json& entry : in["cqes"]) {
            std::vector<u8> cqe = bytes_of(entry["bytes"]);
            Cqe::qp_handle.set(cqe.data(), kQpHandle);
            invalidated = entry["fields"].value("inv", 0) != 0
                              ? std::optional(Key(number(entry["fields"]["imm_or_rkey"])))
                              : std::nullopt;
            memory_.store(cq_ring_ + entry["index"].get<u64>() * Cqe::kBytes, cqe);
        }
        std::array<Completion, 8> ours;
        ASSERT_EQ(cq_.poll(ours), out["rc"]);
        for (size_t i = 0; i < out["wcs"].size(); ++i) {
            const Json& theirs = out["wcs"][i];
            EXPECT_EQ(ours[i].id, number(theirs["wr_id"]));
            EXPECT_EQ(ours[i].status, kStatuses.at(theirs["status"]));
            EXPECT_EQ(ours[i].qp, qp_number(index_));
            EXPECT_EQ(ours[i].invalidated, invalidated);
            if (theirs.contains("opcode")) {
                EXPECT_EQ(ours[i].kind, kKinds.at(theirs["opcode"]));
                EXPECT_EQ(ours[i].bytes, theirs["byte_len"]);
            }
        }
    }

    SparseMemory memory_;
    AddressSpace application_{memory_, 4096};
    HostAddress send_ring_ = memory_.map(kRingBytes);
    HostAddress receive_ring_ = memory_.map(kRingBytes);
    HostAddress cq_ring_ = memory_.map(kRingBytes);
    DeviceSurroundings host_;
    u32 index_ = host_.protocol == Protocol::Iwarp ? kFirstCid : kFirstCid / 2;
    QueuePair qp_{host_,
                  index_,
                  {memory_, send_ring_, kRingBytes, 12},
                  {memory_, receive_ring_, kRingBytes, 12},
                  false};
    CompletionQueue cq_{host_, kCq, cq_ring_, kRingBytes / Cqe::kBytes};
    Doorbells doorbells_;
};

u32 replay_covered(const char* profile, Protocol protocol) {
    u32 covered = 0;
    for (const Json& vector : vectors_of(profile)) {
        SCOPED_TRACE(vector["name"].get<std::string>());
        if (is_covered(vector)) {
            Replay replay(protocol);
            for (const Json& step : vector["steps"]) {
                replay.step(step["in"], step["out"]);
            }
            ++covered;
        }
    }
    return covered;
}

TEST(QedVectors, DataPathEqualsLibqedr) {
    // Of 112: six use immediate data, four atomics, four a bind or a local invalidation, and one an
    // undefined status.
    EXPECT_EQ(replay_covered("qedr-roce", Protocol::Roce), 97);
    // Of 21: four use immediate data and two atomics, which the verbs cannot express.
    EXPECT_EQ(replay_covered("qedr-iwarp", Protocol::Iwarp), 15);
}

TEST(QedVectors, KeyWqesHaveTheLayoutOfLibqedrsHeader) {
    const std::vector<HostAddress> pages(5);
    KeyChange change{.address = VirtualAddress{0x1122334455667788},
                     .bytes = 0x0100000002,
                     .access = Access::RemoteWrite | Access::LocalWrite | Access::Bind,
                     .region = Key{0xc1c2c3c4},
                     .pages = pages,
                     .page_log2 = 30,
                     .first_offset = 0x15667788};
    const auto wqe = [&](SendOpcode opcode) {
        return Replay(Protocol::Iwarp)
            .first_wqe({.opcode = opcode, .local_fence = true, .key = Key{0xa1a2a3a4}, .change = &change});
    };
    EXPECT_EQ(wqe(SendOpcode::LocalInvalidate), bytes_of("0000000000000000a4a3a2a108050100"));
    EXPECT_EQ(wqe(SendOpcode::BindWindow),
              bytes_of("8877665544332211a4a3a2a10a0502000012000102000000c4c3c2c100000000"));
    EXPECT_EQ(wqe(SendOpcode::FastRegister),
              bytes_of("8877665544332211a4a3a2a109050200521a000102000000b8b7b6b5b4b3b2b1"));
    // The chip would read past the end of the list.
    change.pages = change.pages.first(4);
    EXPECT_TRUE(wqe(SendOpcode::FastRegister).empty());
    EXPECT_TRUE(wqe(SendOpcode::Terminate).empty());
}

}  // namespace
}  // namespace stormsim::qed
