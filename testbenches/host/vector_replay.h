#pragma once

// For tests: makes the verbs calls of a provider library's vectors on our queues, and compares the effects.

#include <gtest/gtest.h>

#include <cstring>
#include <deque>

#include "models/hsi/test_vectors.h"
#include "testbenches/host/address_space.h"
#include "testbenches/host/device.h"

namespace stormsim::test_vectors {

inline const std::map<std::string, SendOpcode> kOpcodes = {{"SEND", SendOpcode::Send},
                                                           {"SEND_WITH_IMM", SendOpcode::Send},
                                                           {"SEND_WITH_INV", SendOpcode::Send},
                                                           {"RDMA_WRITE", SendOpcode::Write},
                                                           {"RDMA_WRITE_WITH_IMM", SendOpcode::Write},
                                                           {"RDMA_READ", SendOpcode::Read},
                                                           {"ATOMIC_CMP_AND_SWP", SendOpcode::CompareSwap},
                                                           {"ATOMIC_FETCH_AND_ADD", SendOpcode::FetchAdd},
                                                           {"LOCAL_INV", SendOpcode::LocalInvalidate},
                                                           {"BIND_MW", SendOpcode::BindWindow}};

inline const std::map<std::string, CompletionKind> kKinds = {
    {"SEND", CompletionKind::Send},
    {"RDMA_WRITE", CompletionKind::Write},
    {"RDMA_READ", CompletionKind::Read},
    {"COMP_SWAP", CompletionKind::CompareSwap},
    {"FETCH_ADD", CompletionKind::FetchAdd},
    {"RECV", CompletionKind::Receive},
    {"RECV_RDMA_WITH_IMM", CompletionKind::ReceiveOfWrite},
    {"LOCAL_INV", CompletionKind::LocalInvalidate}};

class VectorReplay : public Platform, public ObjectDirectory, public DeviceSink {
  public:
    void step(const Json& in, const Json& out) {
        doorbells_.clear();
        std::map<std::string, std::vector<u8>> expected;
        for (const auto& [name, place] : areas_) {
            expected[name] = contents(name);
        }
        if (in["call"] == "poll_cq") {
            poll(in, out);
        } else if (in["call"] == "req_notify_cq") {
            completions().arm(in["solicited_only"] != 0);
        } else {
            EXPECT_EQ(post(in).ok(), out["rc"] == 0);
        }

        Doorbells doorbells;
        for (const Json& doorbell : out["doorbells"]) {
            doorbells.emplace_back(number(doorbell["offset"]), bytes_of(doorbell["bytes"]));
            // A direct packet may carry stale bytes of the ring.
            const std::vector<u8> defined = bytes_of(doorbell.value("defined", ""));
            const size_t last = doorbells.size() - 1;
            if (last < doorbells_.size() && doorbells_[last].second.size() == defined.size()) {
                for (size_t i = 0; i < defined.size(); ++i) {
                    u8& theirs = doorbells[last].second[i];
                    theirs = defined[i] != 0 ? theirs : doorbells_[last].second[i];
                }
            }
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
    void set_timer(Duration /*time*/, std::function<void()> /*handler*/) override {}
    [[nodiscard]] Duration now() const override { return {}; }
    void suspend(Duration /*deadline*/) override {}
    void wake(Duration /*time*/) override {}

    WorkQueues* queues_of(u64 handle) override { return handle == kQpHandle ? &queues() : nullptr; }
    void reaped(SrqNumber /*srq*/) override {}
    HostAddress store_page_list(QpNumber /*qp*/, std::span<const HostAddress> /*pages*/) override {
        return HostAddress{0xb1b2b3b4b5b6b7b8};
    }
    void command_ended(u32 /*echo*/, CommandResult /*result*/) override {}
    void cq_notified(u64 /*handle*/) override {}
    void event_raised(const DeviceEvent& /*event*/) override {}

  protected:
    /// `areas` has the size of each piece of memory that the vectors name.
    VectorReplay(Protocol protocol, const std::map<std::string, u32>& areas,
                 qed::DirectWindow* direct = nullptr)
        : host_{*this, memory_, application_, *this, *this, protocol, direct} {
        for (const auto& [name, bytes] : areas) {
            areas_[name] = {memory_.map(bytes), bytes};
        }
    }

    virtual WorkQueues& queues() = 0;
    virtual CompletionRing& completions() = 0;
    [[nodiscard]] virtual QpNumber qp() const = 0;

    [[nodiscard]] const DeviceSurroundings& host() const { return host_; }
    [[nodiscard]] HostAddress cq_ring() const { return cq_ring_; }
    [[nodiscard]] HostAddress area(const std::string& name) const { return areas_.at(name).first; }
    [[nodiscard]] std::vector<u8> contents(const std::string& name) const {
        std::vector<u8> bytes(areas_.at(name).second);
        memory_.load(area(name), bytes);
        return bytes;
    }

    static constexpr u64 kQpHandle = 0x1122334455667788;

  private:
    using Doorbells = std::vector<std::pair<u64, std::vector<u8>>>;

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
        std::deque<KeyChange> changes;
        std::vector<SendRequest> sends;
        std::vector<ReceiveRequest> receives;
        for (const Json& request : in["wrs"]) {
            const Json flags = request.value("send_flags", Json::array());
            const auto has = [&](const char* flag) { return has_flag(flags, flag); };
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
                 .invalidate = request.value("opcode", "") == "SEND_WITH_INV",
                 .key = Key(number(request.value("invalidate_rkey", "0"))),
                 .immediate = immediate_in(request),
                 .operand = operand_in(request),
                 .compare = request.contains("swap") ? number(request["compare_add"]) : 0});
            if (request.contains("bind")) {
                const Json& bind = request["bind"];
                sends.back().key = Key(number(bind["mw_rkey"]));
                sends.back().change =
                    &changes.emplace_back(KeyChange{.address = VirtualAddress{number(bind["addr"])},
                                                    .bytes = number(bind["length"]),
                                                    .access = rights_in(bind["access"]),
                                                    .zero_based = has_flag(bind["access"], "ZERO_BASED"),
                                                    .region = Key(number(bind["mr_rkey"]))});
            }
        }
        return in["call"] == "post_send" ? queues().post_send(sends) : queues().post_recv(receives);
    }

    /// libqedr does not report the key, so its vectors have it only in the CQE.
    static std::optional<Key> invalidated_key(const Json& cqe, const Json& polled) {
        if (cqe.value("fields", Json::object()).value("inv", 0) != 0) {
            return Key(number(cqe["fields"]["imm_or_rkey"]));
        }
        return polled.contains("invalidated_rkey") ? std::optional(Key(number(polled["invalidated_rkey"])))
                                                   : std::nullopt;
    }

    void poll(const Json& in, const Json& out) {
        constexpr u32 kHandleOffset = 8;  // In the CQEs of both libraries
        for (const Json& entry : in["cqes"]) {
            std::vector<u8> cqe = bytes_of(entry["bytes"]);
            std::memcpy(&cqe[kHandleOffset], &kQpHandle, sizeof kQpHandle);
            memory_.store(cq_ring_ + entry["index"].get<u64>() * cqe.size(), cqe);
        }
        std::array<Completion, 8> ours;
        ASSERT_EQ(completions().poll(ours), out["rc"]);
        for (size_t i = 0; i < out["wcs"].size(); ++i) {
            const Json& theirs = out["wcs"][i];
            EXPECT_EQ(ours[i].id, number(theirs["wr_id"]));
            EXPECT_EQ(ours[i].status, kStatuses.at(theirs["status"]));
            EXPECT_EQ(ours[i].qp, qp());
            EXPECT_EQ(ours[i].invalidated, invalidated_key(in["cqes"].back(), theirs));
            EXPECT_EQ(ours[i].immediate, immediate_in(theirs));
            if (theirs.contains("opcode")) {
                EXPECT_EQ(ours[i].kind, kKinds.at(theirs["opcode"]));
                EXPECT_EQ(ours[i].bytes, theirs["byte_len"]);
            }
        }
    }

    SparseMemory memory_;
    AddressSpace application_{memory_, 4096};
    std::map<std::string, std::pair<HostAddress, u32>> areas_;
    HostAddress cq_ring_ = memory_.map(SparseMemory::kFrameBytes);
    DeviceSurroundings host_;
    Doorbells doorbells_;
};

}  // namespace stormsim::test_vectors
