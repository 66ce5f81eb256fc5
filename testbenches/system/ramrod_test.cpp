// Ramrods that our driver would never post, sent to one chip without it.

#include <gmock/gmock.h>

#include "models/hsi/qed/bar.h"
#include "models/hsi/qed/ramrods.h"
#include "testbenches/host/address_space.h"
#include "testbenches/host/verbs_driver.h"
#include "testbenches/system/testing/lone_chip.h"
#include "tlm/storm/model_core.h"

namespace stormsim::qed {
namespace {

using enum HostCommand;
using testing::EndsWith;

constexpr const char* kDone = "done";

class Ramrods : public testing::Test {
  protected:
    void run(const std::function<void()>& software) {
        const bool finished = run_lone_chip(host_, soc_, [&] {
            driver_.start();
            using hmc::Object;
            for (const Object object :
                 {Object::Qp, Object::IwarpQp, Object::Cq, Object::Srq, Object::WideKey}) {
                driver_.core().private_memory.back(object, 0);
            }
            software();
        });
        EXPECT_TRUE(finished) << testing::PrintToString(driver_.waiting());
    }

    /// kDone, or why the chip refused.
    template <class... Settings>
    std::string result_of(HostCommand command, u32 object, const Settings&... settings) {
        try {
            driver_.core().commands.execute(command, object, settings...);
            return kDone;
        } catch (const VerbsError& error) {
            return error.what();
        }
    }

    /// Expects that each fault makes the ramrod fail.
    template <class Settings>
    void expect_refused(HostCommand command, const Settings& good,
                        const std::vector<void (*)(Settings&)>& faults) {
        for (size_t index = 0; index < faults.size(); ++index) {
            Settings settings = good;
            faults[index](settings);
            EXPECT_THAT(result_of(command, 0, settings), EndsWith("bad parameter")) << index;
        }
        EXPECT_THAT(result_of(command, 0), EndsWith("bad parameter"));
        EXPECT_THAT(result_of(command, ~u32{0}, good), EndsWith("bad parameter"));
    }

    /// The same, and that it then succeeds exactly once without any.
    template <class Settings>
    void expect_checked(HostCommand command, const Settings& good,
                        const std::vector<void (*)(Settings&)>& faults) {
        expect_refused(command, good, faults);
        EXPECT_EQ(result_of(command, 0, good), kDone);
        EXPECT_THAT(result_of(command, 0, good), EndsWith("wrong state"));
    }

    Verbs& verbs() { return driver_; }
    DriverCore& driver() { return driver_.core(); }
    [[nodiscard]] ChipStatistics statistics() const { return soc_.statistics(); }

    SparseMemory memory;

  private:
    Host host_{"host", {}, memory};
    Soc soc_{"nic", NodeId{0}, {}, {}, 1, model_cores(CostTable::built_in())};
    AddressSpace application_{memory, 4096};
    VerbsDriver driver_{host_, memory, application_, {}};
};

TEST_F(Ramrods, UnknownCommandsAndAbsentObjectsAreRefused) {
    run([&] {
        // More than one lap of the control ring.
        for (u32 count = 0; count < kControlRingEntries; ++count) {
            EXPECT_THAT(result_of(Unknown, 0), EndsWith("unknown command"));
        }
        for (const auto& [command, limit] : {std::pair{DeregisterRegion, kMostKeys},
                                             {DestroyCq, kMostCqs},
                                             {StopQp, kMostQps},
                                             {DestroyQp, kMostQps}}) {
            EXPECT_THAT(result_of(command, 0), EndsWith("wrong state"));
            EXPECT_THAT(result_of(command, limit), EndsWith("bad parameter"));
        }
        EXPECT_THAT(
            result_of(InitFunction, 0, FunctionSettings{.event_entries = 8, .notification_entries = 8}),
            EndsWith("wrong state"));
    });
}

TEST_F(Ramrods, SettingsAreChecked) {
    run([&] {
        expect_checked(
            RegisterRegion, RegionSettings{.bytes = 8, .access = Access::All, .page_log2 = 12},
            {[](auto& region) { region.page_log2 = 11; }, [](auto& region) { region.page_log2 = 31; },
             [](auto& region) { region.key = make_key(1, 0); },
             [](auto& region) { region.access = Access::RemoteWrite; },
             [](auto& region) { region.address = VirtualAddress{~u64{3}}; }});
        expect_checked(CreateCq, CqSettings{.ring = memory.map(4096), .entries = 8},
                       {[](auto& cq) { cq.entries = 0; }});
        constexpr SpillRing kRing{0, hmc::kRingGranule};
        expect_checked(
            CreateQp,
            QpSettings{.send_ring = memory.map(4096),
                       .receive_ring = memory.map(4096),
                       .send_ring_bytes = 4096,
                       .receive_ring_bytes = 4096,
                       .sent_requests = kRing,
                       .outbound_reads = kRing,
                       .inbound_reads = kRing},
            {[](auto& qp) { qp.send_ring_bytes = 0; }, [](auto& qp) { qp.receive_ring_bytes = 4095; },
             [](auto& qp) { qp.send_ring = qp.send_ring + 1; },
             [](auto& qp) { qp.receive_cq = CqNumber{kMostCqs}; },
             [](auto& qp) { qp.sent_requests.entries = 12; }, [](auto& qp) { qp.inbound_reads.first = 1; }});
    });
}

TEST_F(Ramrods, StreamSettingsAreChecked) {
    run([&] {
        // No QP exists, so settings that pass their check get as far as that complaint.
        const auto expect_valid_but_for = [&]<class Settings>(
                                              HostCommand command, const Settings& good,
                                              const std::vector<void (*)(Settings&)>& faults) {
            expect_refused(command, good, faults);
            EXPECT_THAT(result_of(command, 0, good), EndsWith("wrong state"));
        };
        expect_valid_but_for(
            OpenStream,
            OpenSettings{.tcp = {.receive_window = 1,
                                 .initial_rto = 1,
                                 .min_rto = 1,
                                 .max_rto = 1,
                                 .mss = 64,
                                 .ack_interval = 1},
                         .reassembly_bytes = kSmallestReassemblyRing},
            {[](auto& open) { open.reassembly_bytes /= 2; }, [](auto& open) { open.reassembly_bytes *= 3; },
             [](auto& open) { open.tcp.mss = 63; }, [](auto& open) { open.tcp.receive_window = 0; },
             [](auto& open) { open.tcp.min_rto = 0; }, [](auto& open) { open.tcp.ack_interval = 0; },
             [](auto& open) { open.path.local = mapped({}); }});
        expect_valid_but_for(SendStartup, StartupSettings{.bytes = 1},
                             {[](auto& startup) { startup.bytes = 0; },
                              [](auto& startup) { startup.bytes = kMostStartupBytes + 1; }});
        expect_valid_but_for(
            StartRdma, RdmaSettings{},
            {[](auto& rdma) { rdma.mulpdu = 127; }, [](auto& rdma) { rdma.inbound_read_limit = 65; }});
        for (const u32 slots : {0U, 3U}) {
            EXPECT_THAT(result_of(OpenRawQueue, 0, RawQueueSettings{.slots = slots}),
                        EndsWith("bad parameter"));
        }
        EXPECT_THAT(result_of(SendRawFrame, 0, RawFrameSettings{.bytes = 59}), EndsWith("bad parameter"));
    });
}

TEST_F(Ramrods, KeysAndSrqsAreChecked) {
    run([&] {
        expect_checked<KeySettings>(
            CreateKey, {.region = {.bytes = 1, .page_log2 = 12}, .kind = KeyKind::Region, .valid = true},
            {[](auto& key) { key.kind = KeyKind::Free; }, [](auto& key) { key.kind = KeyKind::Window; },
             [](auto& key) { key.has_source = true; }, [](auto& key) { key.first_offset = 4096; },
             [](auto& key) { key.region.key = make_key(1, 0); },
             [](auto& key) { key.region.access = Access::RemoteWrite; }});
        const SrqSettings srq{.ring = memory.map(64), .ring_bytes = 32};
        EXPECT_THAT(result_of(CreateSrq, 0, srq), EndsWith("bad parameter"));
        EXPECT_THAT(result_of(CreateSrq, 1, SrqSettings{.ring_bytes = 24}), EndsWith("bad parameter"));
        EXPECT_THAT(result_of(ModifySrq, 1, SrqLimit{}), EndsWith("wrong state"));
        EXPECT_EQ(result_of(CreateSrq, 1, srq), kDone);
        EXPECT_THAT(result_of(CreateSrq, 1, srq), EndsWith("wrong state"));
        EXPECT_EQ(result_of(DestroySrq, 1), kDone);
        EXPECT_THAT(result_of(DestroySrq, 1), EndsWith("wrong state"));
    });
}

// As the drivers in older traces do. There are more keys than the cache holds.
TEST_F(Ramrods, RegionsSurviveWhereADriverHasOnlyNarrowKeys) {
    run([&] {
        constexpr u32 kKeys = 400;
        driver().platform.write_register(bar::kObjectRanges + raw(hmc::Object::WideKey) * bar::kRegisterBytes,
                                         0);
        driver().private_memory.back(hmc::Object::Key, 0, kKeys);
        for (u32 index = 0; index < kKeys; ++index) {
            EXPECT_EQ(
                result_of(RegisterRegion, index, RegionSettings{.key = make_key(index, 1), .page_log2 = 12}),
                kDone);
        }
        for (u32 index = 0; index < kKeys; ++index) {
            EXPECT_EQ(result_of(DeregisterRegion, index), kDone);
        }
        EXPECT_GT(statistics().context_cache.write_backs, 0);
        EXPECT_EQ(statistics().hmc.faults, 0);
    });
}

TEST_F(Ramrods, AConsumerBeyondTheProducerIsACqError) {
    run([&] {
        const CqNumber cq = verbs().create_cq(4);
        alignas(8) u8 doorbell[CqDoorbell::kBytes] = {};
        CqDoorbell::cid.set(doorbell, raw(cq));
        CqDoorbell::command.set(doorbell, raw(AggregationCommand::Set));
        for (const u32 consumer : {~0U, 1U, 2U}) {
            CqDoorbell::consumer.set(doorbell, consumer);
            driver().platform.write_bar(bar::kCqDoorbell, doorbell);
            EXPECT_EQ(verbs().wait_for_async_event(1ms).value_or(AsyncReport{}).event,
                      consumer == 1 ? AsyncEvent::CqError : AsyncEvent::None);
        }
    });
}

}  // namespace
}  // namespace stormsim::qed
