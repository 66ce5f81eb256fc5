#pragma once

// The fixture of the whole-chip tests of keys, SRQs and CQs, which both protocols must pass.

#include "testbenches/system/testing/transport.h"

namespace stormsim {

struct ObjectsChip {
    const char* name;
    Protocol protocol;
    Personality personality;
    ChipSize size;
    const char* rtl;  ///< The blocks to check in lock-step, or null
};
void PrintTo(const ObjectsChip& chip, std::ostream* out);

/// A test fails if any byte of memory differs from what it has announced.
class Objects : public testing::TestWithParam<ObjectsChip> {
  protected:
    struct Side {
        u32 node = 0;
        QpNumber qp{};
        CqNumber send_cq{};
        CqNumber receive_cq{};
    };
    /// Node 0 owns the objects under test.
    struct Pair {
        Side owner;
        Side peer;
    };
    struct OwnerOptions {
        QpRights rights = QpRights::Bind | QpRights::Privileged;
        SrqNumber srq = SrqNumber::None;
        u32 cq_entries = 256;
    };

    Objects();
    void run(const Testbed::Software& software);

    [[nodiscard]] static bool is_iwarp() { return GetParam().protocol == Protocol::Iwarp; }
    Testbed& testbed() { return *testbed_; }
    Verbs& verbs(u32 node = 0) { return testbed_->verbs(node); }
    CheckedMemory& memory(u32 node = 0) { return memories_[node]; }
    [[nodiscard]] PdNumber pd(u32 node = 0) const { return pds_.at(node); }

    /// A new registered buffer.
    Sge region(u32 node, u32 bytes, Access access = Access::All);
    Pair connect(const OwnerOptions& options);
    Pair connect() { return connect({}); }

    // What these point at lives as long as the test.

    SendRequest transfer(Operation operation, const Sge& local, const Sge& remote = {});
    /// Of a buffer on node 0.
    SendRequest fast_register(Key key, const Sge& buffer, Access access, bool zero_based = false);
    SendRequest bind(Key window, const Sge& range, Access access, bool zero_based = false);
    static SendRequest invalidate(Key key, bool local_fence = false);

    /// Numbers the requests from zero.
    void post(const Side& side, std::vector<SendRequest> requests);
    void post_receive(const Side& side, const Sge& buffer, u64 id = 0);
    /// Ends the test unless so many come.
    std::vector<Completion> collect(u32 node, CqNumber cq, u32 count);
    /// Posts the requests, and expects the signalled ones to complete in order.
    std::vector<Status> perform(const Side& side, const std::vector<SendRequest>& requests);
    void succeed(const Side& side, const std::vector<SendRequest>& requests);
    /// Whether the peer can write or read `buffer` under the name `remote`. A refusal ends the connection.
    bool grants(const Pair& pair, Operation operation, const Sge& remote, const Sge& buffer);
    /// Those that come within kSettleTime.
    std::vector<AsyncReport> events(u32 node = 0);

    SystemConfig config;

  private:
    Testbed* testbed_ = nullptr;
    std::vector<CheckedMemory> memories_;
    std::vector<PdNumber> pds_;
    std::deque<Sge> sges_;
    std::deque<KeyChange> changes_;
    std::deque<std::vector<HostAddress>> page_lists_;
};

constexpr Key with_tag(Key key, u8 tag) { return make_key(index_of(key), tag); }

}  // namespace stormsim
