// Replays what libqedr did for given verbs calls, and compares our data path with it.

#include <gtest/gtest.h>

#include <cstring>
#include <deque>

#include "models/hsi/qed/test_vectors.h"
#include "testbenches/host/qed/completion_queue.h"

namespace stormsim::qed {
namespace {

constexpr u32 kRingBytes = 4096;
constexpr u32 kQpIndex = 291;  ///< Gives the profile's connection ids, 582 and 583
constexpr CqNumber kCq{837};
constexpr u64 kQpHandle = 0x1122334455667788;

const std::map<std::string, SendOpcode> kOpcodes = {{"SEND", SendOpcode::Send},
                                                    {"RDMA_WRITE", SendOpcode::Write},
                                                    {"RDMA_READ", SendOpcode::Read},
                                                    {"BIND_MW", SendOpcode::BindWindow},
                                                    {"LOCAL_INV", SendOpcode::LocalInvalidate}};

const std::map<std::string, CompletionKind> kKinds = {{"SEND", CompletionKind::Send},
                                                      {"RDMA_WRITE", CompletionKind::Write},
                                                      {"RDMA_READ", CompletionKind::Read},
                                                      {"RECV", CompletionKind::Receive}};

/// Immediate data, invalidation and atomics are not served. Neither is libqedr's habit of reporting an
/// undefined responder status as success.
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
            const bool further_flags = cqe[30] >= 8;
            if (further_flags ||
                (responder && Cqe::status.get(cqe.data()) >= std::size(kResponderStatuses))) {
                return false;
            }
        }
    }
    return true;
}

class Replay final : public Platform {
  public:
    Replay() { qp_.allow_sends(); }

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

    void write_bar(u32 offset, std::span<const u8> bytes) override {
        doorbells_.emplace_back(offset, std::vector(bytes.begin(), bytes.end()));
    }
    void set_interrupt_handler(std::function<void()> /*handler*/) override {}
    [[nodiscard]] Duration now() const override { return {}; }
    void suspend(Duration /*deadline*/) override {}
    void wake(Duration /*time*/) override {}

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
            sends.push_back({.id = receives.back().id,
                             .opcode = kOpcodes.at(request.value("opcode", "SEND")),
                             .sges = sges.back(),
                             .remote_address = VirtualAddress{number(request.value("remote_addr", "0"))},
                             .remote_key = Key(number(request.value("rkey", "0"))),
                             .signalled = has("SIGNALED"),
                             .solicited = has("SOLICITED"),
                             .fence = has("FENCE"),
                             .inline_data = has("INLINE")});
        }
        return in["call"] == "post_send" ? qp_.post_send(sends) : qp_.post_recv(receives);
    }

    void poll(const Json& in, const Json& out) {
        for (const Json& entry : in["cqes"]) {
            std::vector<u8> cqe = bytes_of(entry["bytes"]);
            Cqe::qp_handle.set(cqe.data(), kQpHandle);
            memory_.store(cq_ring_ + entry["index"].get<u64>() * Cqe::kBytes, cqe);
        }
        std::array<Completion, 8> ours;
        ASSERT_EQ(cq_.poll(ours, [&](u64 handle) { return handle == kQpHandle ? &qp_ : nullptr; }),
                  out["rc"]);
        for (size_t i = 0; i < out["wcs"].size(); ++i) {
            const Json& theirs = out["wcs"][i];
            EXPECT_EQ(ours[i].id, number(theirs["wr_id"]));
            EXPECT_EQ(ours[i].status, kStatuses.at(theirs["status"]));
            EXPECT_EQ(ours[i].qp, qp_number(kQpIndex));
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
    QueuePair qp_{*this,
                  application_,
                  kQpIndex,
                  {memory_, send_ring_, kRingBytes, 12},
                  {memory_, receive_ring_, kRingBytes, 12},
                  false};
    CompletionQueue cq_{*this, memory_, kCq, cq_ring_, kRingBytes / Cqe::kBytes};
    Doorbells doorbells_;
};

TEST(QedVectors, DataPathEqualsLibqedr) {
    u32 covered = 0;
    u32 refusals = 0;
    for (const Json& vector : roce_vectors()) {
        SCOPED_TRACE(vector["name"].get<std::string>());
        const bool refused = vector["steps"].back()["out"]["rc"] < 0;
        ASSERT_TRUE(is_covered(vector) || !refused);
        if (is_covered(vector)) {
            Replay replay;
            for (const Json& step : vector["steps"]) {
                replay.step(step["in"], step["out"]);
            }
            ++covered;
            refusals += refused ? 1 : 0;
        }
    }
    // Of 112: six use immediate data, four invalidation, four atomics and one an undefined status.
    EXPECT_EQ(covered, 97);
    EXPECT_EQ(refusals, 6);
}

}  // namespace
}  // namespace stormsim::qed
