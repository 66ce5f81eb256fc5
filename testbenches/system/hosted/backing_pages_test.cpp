// A host that writes to the pages behind a function's private memory.

#include "models/base/random.h"
#include "testbenches/system/hosted/raw_qp.h"

namespace stormsim::raw_control {
namespace {

class BackingPages : public RawControl {
  protected:
    /// In the order of the commit buffer.
    enum Type : u8 { kQp = 0, kCq = 1, kSrq = 2, kKey = 6 };
    static constexpr u32 kSharedQueue = 3;

    /// A VF with a CQ, an SRQ, keys and QPs that have work in flight. Some QPs of the PF stand by.
    void set_up() {
        vf_ = &bring_up_vf(1);
        vf_->control_cq.reset();
        pf().must(command(0x15, 1));
        layout_ = pf().commit(17);
        for (u32 number = 1; number <= 12; ++number) {
            bystanders_.emplace_back(*this, pf(), number).connect();
        }
        qps_.emplace_back(*this, *vf_, 20).context.put(0, 6, 1, 1).put(152, 32, 8, kSharedQueue);
        qps_.emplace_back(*this, *vf_, 21);
        qps_.emplace_back(*this, *vf_, 22);
        Words receives;
        for (u32 count = 0; count < 64; ++count) {
            receives.insert(receives.end(), {raw(qps_[0].buffer), 8U | (qps_[0].stag << 32U), 0, bit(63)});
        }
        vf_->must(
            command(0x06, kSharedQueue).word(0, 4).put(16, 16, 15, kPd).word(32, vf_->buffer_of(receives)));
        for (Qp& qp : qps_) {
            qp.connect();
        }
        go_on(1);
        for (Qp& qp : qps_) {
            EXPECT_EQ(qp.first_byte(), 1);
        }
        evict();
        EXPECT_EQ(faults(), 0);
    }

    void go_on(u8 byte) {
        for (Qp& qp : qps_) {
            qp.post_receive(8);
            qp.peer_sends(byte);
            qp.peer_writes(byte);
            qp.peer_reads(8);
            qp.post_send(100);
            qp.post_send(8, 1);
        }
        Testbed::sleep(500us);
    }

    /// The PF's traffic takes the cache over, and must itself go well.
    void evict() {
        ++mark_;
        for (Qp& qp : bystanders_) {
            qp.peer_writes(mark_);
            EXPECT_EQ(qp.first_byte(), mark_);
        }
        EXPECT_THAT(pf().events(), testing::IsEmpty());
    }

    /// Overwrites the contexts of a type, used or not. A sparse one changes a word in every 64 bytes.
    void scribble(Type type, bool sparse) {
        const u64 start = (layout_.at(type) >> 32U) * 512;
        const HostAddress address = vf_->segments.at(0) + start;
        Words words = vf_->load(address, static_cast<u32>(kCounts.at(type) * (type == kQp ? 256 : 8)));
        for (std::size_t word = 0; word < words.size(); word += sparse ? 8 : 1) {
            words[word + (sparse ? random_.next() % 4 : 0)] ^=
                sparse ? bit(random_.next() % 64) : random_.next();
        }
        vf_->store(address, words);
    }

    /// `query` is a command that needs one of the VF's objects of that type.
    void expect_loss(Type type, const Wqe& query) {
        scribble(type, type % 2 == 0);
        go_on(2);
        EXPECT_GT(faults(), 0);
        EXPECT_EQ(vf_->run(query), Error::WrongState);
        for (u8 round = 0; round < 4; ++round) {
            evict();
            for (const Type each : {kQp, kCq, kSrq, kKey}) {
                if (each == type || round >= 2) {
                    scribble(each, round % 2 == 1);
                }
            }
            for (Qp& qp : qps_) {
                qp.acknowledge(124U * (round + 1U));
            }
            go_on(3);
        }
        evict();

        // The function can go on with new objects.
        vf_->create_cq(1);
        Qp fresh(*this, *vf_, 23);
        fresh.connect().peer_writes(4);
        EXPECT_EQ(fresh.first_byte(), 4);
    }

    u64 faults() { return testbed().statistics(0).hmc.faults; }

  private:
    Function* vf_ = nullptr;
    Words layout_;
    std::deque<Qp> qps_;
    std::deque<Qp> bystanders_;
    Random random_{6, Random::Stream::FirstPsn, 0};
    u8 mark_ = 0;
};

TEST_P(BackingPages, GarbageInQpContextsLosesOnlyThatFunctionsObjects) {
    run([&] {
        set_up();
        expect_loss(kQp, command(0x29, 21));
    });
}

TEST_P(BackingPages, GarbageInCqContextsLosesOnlyThatFunctionsObjects) {
    run([&] {
        set_up();
        expect_loss(kCq, command(0x05, 1));
    });
}

TEST_P(BackingPages, GarbageInSrqContextsLosesOnlyThatFunctionsObjects) {
    run([&] {
        set_up();
        expect_loss(kSrq, command(0x07, kSharedQueue));
    });
}

TEST_P(BackingPages, GarbageInKeyContextsLosesOnlyThatFunctionsObjects) {
    run([&] {
        set_up();
        expect_loss(kKey, command(0x0b).word(16, 21U << 8U));
    });
}

// The default chip would evict nothing.
INSTANTIATE_TEST_SUITE_P(, BackingPages, testing::Values(ChipSize::Smallest),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace stormsim::raw_control
