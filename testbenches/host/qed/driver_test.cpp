#include "testbenches/host/driver.h"
#include "testbenches/host/address_space.h"

#include <gtest/gtest.h>

#include <cstring>
#include <map>

#include "models/hsi/qed/bar.h"
#include "models/hsi/qed/ramrods.h"
#include "models/hsi/qed/rings.h"

namespace stormsim::qed {
namespace {

constexpr u8 kLocalAccessEvent = 8;  // roce_common.h
constexpr u8 kDestroyDoneEvent = 12;

/// A chip that ends each ramrod at once and writes the CQEs that a test dictates.
class ScriptedChip final : public Platform {
  public:
    explicit ScriptedChip(SparseMemory& memory) : memory_(memory) {}

    void write_bar(u32 offset, std::span<const u8> bytes) override {
        registers[offset] = 0;
        std::memcpy(&registers[offset], bytes.data(), bytes.size());
        if (offset == bar::kControlProducer) {
            run_ramrod(registers[offset] - 1);
        }
    }
    void set_interrupt_handler(std::function<void()> handler) override { handler_ = std::move(handler); }
    void set_timer(Duration /*time*/, std::function<void()> /*handler*/) override {}
    [[nodiscard]] Duration now() const override { return time; }
    void suspend(Duration deadline) override {
        time = std::min(deadline, std::exchange(wake_, kForever));
        ASSERT_NE(time, kForever);
    }
    void wake(Duration at) override { wake_ = std::min(wake_, at); }

    void complete_sends(u32 consumer, Status status = Status::Success) {
        alignas(8) u8 cqe[Cqe::kBytes] = {};
        Cqe::send_consumer.set(cqe, consumer);
        Cqe::qp_handle.set(cqe, qp.handle);
        Cqe::toggle.set(cqe, 1 + cqes_ / cq.entries);
        Cqe::status.set(cqe, status_code(kRequesterStatuses, status));
        EXPECT_TRUE(memory_.write(cq.ring + cqes_++ % cq.entries * Cqe::kBytes, cqe));
    }

    void raise(bool asynchronous, u8 code, u16 echo, u64 handle) {
        alignas(8) u8 event[Event::kBytes] = {};
        Event::asynchronous.set(event, asynchronous);
        Event::code.set(event, code);
        Event::echo.set(event, echo);
        Event::handle.set(event, handle);
        memory_.store(function_.event_ring + events_++ % function_.event_entries * Event::kBytes, event);
        alignas(8) u8 status[StatusBlock::kBytes] = {};
        StatusBlock::event_producer.set(status, events_);
        memory_.store(function_.status_block, status);
        handler_();
    }

    /// Walks the descriptors as the HMC does.
    HostAddress page_list_entry(u64 index) {
        const u64 range = registers.at(bar::kObjectRanges + 8 * raw(hmc::Object::PageAddress));
        const u64 address = (range >> 32U) * 4096 + index * 8;
        const u64 segment = registers.at(bar::kSegments + 8 * (address >> 21U));
        const HostAddress target{segment & ~u64{0xfff}};
        if ((segment & 2U) != 0) {
            return load<HostAddress>(target + (address & 0x1fffffU));
        }
        const u64 page = load<u64>(target + 8 * ((address >> 12U) & 0x1ffU));
        return load<HostAddress>(HostAddress{page - 1} + (address & 0xfffU));
    }

    std::map<u64, u64> registers;
    CommandResult result = CommandResult::Success;
    Duration time{};
    RegionSettings region{};
    CqSettings cq{};
    QpSettings qp{};

  private:
    template <class T>
    [[nodiscard]] T load(HostAddress address) const {
        T value{};
        memory_.load(address, {reinterpret_cast<u8*>(&value), sizeof value});
        return value;
    }

    void run_ramrod(u64 index) {
        const u8* ramrod = memory_
                               .view(HostAddress{registers[bar::kControlRing]} +
                                     index % kControlRingEntries * Ramrod::kBytes)
                               .data();
        const HostAddress data{Ramrod::data.get(ramrod)};
        switch (Command{Ramrod::command.get(ramrod)}) {
            case Command::InitFunction: function_ = load<FunctionSettings>(data); break;
            case Command::RegisterRegion: region = load<RegionSettings>(data); break;
            case Command::CreateCq: cq = load<CqSettings>(data); break;
            case Command::CreateQp: qp = load<QpSettings>(data); break;
            default: break;
        }
        raise(false, raw(result), Ramrod::echo.get(ramrod), 0);
        if (Command{Ramrod::command.get(ramrod)} == Command::DestroyQp) {
            raise(true, kDestroyDoneEvent, 0, qp.handle);
        }
    }

    SparseMemory& memory_;
    std::function<void()> handler_;
    FunctionSettings function_{};
    Duration wake_ = kForever;
    u64 events_ = 0;
    u64 cqes_ = 0;
};

struct Rig {
    explicit Rig(HmcDescriptors descriptors = HmcDescriptors::Direct)
        : driver(
              make_driver(chip, memory, application, {.descriptors = descriptors, .poll_latency = 100ns})) {
        driver->start();
        cq = driver->create_cq(7);
    }

    [[nodiscard]] QpNumber connected_qp(u32 depth) const {
        const QpNumber qp =
            driver->create_qp({.send_cq = cq, .receive_cq = cq, .send_depth = depth, .receive_depth = depth});
        driver->connect_qp(qp, {});
        return qp;
    }

    [[nodiscard]] Refusal send(QpNumber qp, const SendRequest& request) const {
        return driver->post_send(qp, {&request, 1}).refusal;
    }

    /// One at a time, so that a CQE has to be taken in parts.
    [[nodiscard]] std::vector<std::pair<u64, Status>> poll() const {
        std::vector<std::pair<u64, Status>> all;
        for (Completion one; driver->poll_cq(cq, {&one, 1}) == 1;) {
            all.emplace_back(one.id, one.status);
        }
        return all;
    }

    SparseMemory memory;
    AddressSpace application{memory, 4096};
    ScriptedChip chip{memory};
    std::unique_ptr<Driver> driver;
    CqNumber cq{};
};

using Polled = std::vector<std::pair<u64, Status>>;

TEST(QedDriver, SmallerRingsRefuseLargerRequests) {
    Rig rig;
    const QpNumber qp =
        rig.driver->create_qp({.send_cq = rig.cq, .receive_cq = rig.cq, .sges = 1, .inline_bytes = 0});
    rig.driver->connect_qp(qp, {});
    EXPECT_EQ(rig.chip.qp.send_ring_bytes, 16 * 48);
    const std::vector<Sge> sges(2);
    EXPECT_EQ(rig.send(qp, {.sges = sges}), Refusal::Invalid);
    EXPECT_EQ(rig.send(qp, {.sges = std::span(sges).first(1)}), Refusal::None);
    const ReceiveRequest receive{.sges = sges};
    EXPECT_EQ(rig.driver->post_recv(qp, {&receive, 1}).refusal, Refusal::Invalid);
}

TEST(QedDriver, AdvertisedDepthFitsOverManyLaps) {
    for (const u32 depth : {1, 3, 64, 100, 32767}) {
        Rig rig;
        const QpNumber qp = rig.connected_qp(depth);
        const std::vector<Sge> sges(depth > 100 ? 1 : 18);
        u32 posted = 0;
        for (int lap = 0; lap < (depth > 100 ? 3 : 16); ++lap) {
            Polled expected;
            for (u32 i = 0; i < depth; ++i) {
                ASSERT_EQ(rig.send(qp, {.id = posted, .sges = sges}), Refusal::None);
                expected.emplace_back(posted++, Status::Success);
            }
            EXPECT_EQ(rig.send(qp, {}), Refusal::QueueFull);
            EXPECT_EQ(rig.chip.registers[bar::kSendDoorbell] >> 16U, posted % 65536);
            rig.chip.complete_sends(posted);
            ASSERT_EQ(rig.poll(), expected);
        }
        const std::vector<ReceiveRequest> receives(depth + 1);
        const PostResult result = rig.driver->post_recv(qp, receives);
        EXPECT_EQ(result.posted, depth);
        EXPECT_EQ(result.refusal, Refusal::QueueFull);
    }
}

TEST(QedDriver, WqeWrapsRoundTheEndOfItsRing) {
    Rig rig;
    const QpNumber qp = rig.connected_qp(1);
    const std::vector<Sge> sges(17);
    ASSERT_EQ(rig.send(qp, {.sges = sges}), Refusal::None);
    rig.chip.complete_sends(1);
    ASSERT_EQ(rig.poll().size(), 1);
    ASSERT_EQ(rig.send(qp, {.opcode = SendOpcode::Write, .remote_address = VirtualAddress{0x5a}}),
              Refusal::None);
    const HostAddress ring = rig.chip.qp.send_ring;
    EXPECT_EQ(
        SendWqe::previous_elements.get(rig.memory.view(ring + (rig.chip.qp.send_ring_bytes - 16)).data()),
        19);
    EXPECT_EQ(rig.memory.view(ring)[0], 0x5a);
}

TEST(QedDriver, FlushReportsUnsignalledRequestsButNotThoseThatSucceeded) {
    Rig rig;
    const QpNumber qp = rig.connected_qp(4);
    for (u64 id = 0; id < 4; ++id) {
        ASSERT_EQ(rig.send(qp, {.id = id, .signalled = id == 3}), Refusal::None);
    }
    rig.chip.complete_sends(1);
    rig.chip.complete_sends(4, Status::Flushed);
    EXPECT_EQ(rig.poll(), (Polled{{1, Status::Flushed}, {2, Status::Flushed}, {3, Status::Flushed}}));
}

TEST(QedDriver, CqeThatFitsNoRequestIsReported) {
    Rig rig;
    ASSERT_EQ(rig.send(rig.connected_qp(4), {.id = 9}), Refusal::None);
    for (const u32 consumer : {1, 1, 2}) {
        rig.chip.complete_sends(consumer);
    }
    EXPECT_EQ(rig.poll(),
              (Polled{{9, Status::Success}, {~u64{0}, Status::General}, {~u64{0}, Status::General}}));
}

TEST(QedDriver, SuccessorOfADestroyedQpGetsNoneOfItsNews) {
    Rig rig;
    const QpNumber qp = rig.connected_qp(4);
    ASSERT_EQ(rig.send(qp, {}), Refusal::None);
    rig.chip.complete_sends(1);
    rig.chip.raise(true, kLocalAccessEvent, 0, rig.chip.qp.handle);
    EXPECT_THROW(rig.driver->destroy_cq(rig.cq), VerbsError);
    rig.driver->destroy_qp(qp);
    EXPECT_THROW((void)rig.send(qp, {}), VerbsError);

    ASSERT_EQ(rig.connected_qp(4), qp);
    EXPECT_EQ(rig.poll(), Polled{});
    EXPECT_FALSE(rig.driver->wait_for_async_event(0ns));
    rig.chip.raise(true, kLocalAccessEvent, 0, rig.chip.qp.handle);
    const AsyncReport report = rig.driver->wait_for_async_event(0ns).value_or(AsyncReport{});
    EXPECT_EQ(report.event, AsyncEvent::AccessViolation);
    EXPECT_EQ(report.qp, qp);
}

TEST(QedDriver, PollingWakesOnePollLatencyAfterTheWrite) {
    Rig rig;
    ASSERT_EQ(rig.send(rig.connected_qp(1), {}), Refusal::None);
    EXPECT_FALSE(rig.driver->wait_for_cqe(1us));
    rig.chip.complete_sends(1);
    EXPECT_FALSE(rig.driver->wait_for_cqe(0ns));
    EXPECT_EQ(rig.driver->wait_for_cqe(kForever), rig.cq);
    EXPECT_EQ(rig.chip.time, 1100ns);
}

TEST(QedDriver, PageListIsReachedThroughEitherKindOfSegment) {
    for (const HmcDescriptors descriptors : {HmcDescriptors::Direct, HmcDescriptors::Paged}) {
        Rig rig(descriptors);
        constexpr u64 kPages = 270'000;  // More than a segment holds
        const VirtualAddress buffer = rig.application.allocate(kPages * 4096);
        rig.driver->register_region({}, buffer, 1, Access::All);
        rig.driver->register_region({}, buffer + 4095, (kPages - 2) * 4096 + 2, Access::All);
        EXPECT_EQ(rig.chip.registers[bar::kForgetPageList], (kPages << 32U) | 1U);
        for (const u64 page : {u64{0}, u64{600}, kPages - 1}) {
            EXPECT_EQ(rig.chip.page_list_entry(rig.chip.region.first_page + page),
                      rig.application.translate(buffer + page * 4096));
        }
    }
}

TEST(QedDriver, KeyIndexZeroIsUnusedAndAReusedIndexGetsANewTag) {
    Rig rig;
    const VirtualAddress buffer = rig.application.allocate(4096);
    const Key first = rig.driver->register_region({}, buffer, 4096, Access::All);
    rig.driver->deregister_region(first);
    const Key second = rig.driver->register_region({}, buffer, 4096, Access::All);
    EXPECT_EQ(index_of(first), 1);
    EXPECT_EQ(index_of(second), 1);
    EXPECT_NE(first, second);
    EXPECT_THROW(rig.driver->deregister_region(first), VerbsError);
    EXPECT_THROW(rig.driver->register_region({}, buffer, 4097, Access::All), VerbsError);
}

TEST(QedDriver, RefusedCommandThrowsAndLeaksNothing) {
    Rig rig;
    rig.chip.result = CommandResult::BadParameter;
    for (u32 i = 0; i < 2 * kControlRingEntries; ++i) {
        ASSERT_THROW(rig.driver->create_qp({}), VerbsError);
    }
    rig.chip.result = CommandResult::Success;
    const QpNumber qp = rig.driver->create_qp({});
    EXPECT_EQ(qp, qp_number(0));
    EXPECT_EQ(rig.chip.qp.sent_requests.first, 0);
    EXPECT_EQ(rig.send(qp, {}), Refusal::WrongState);
}

}  // namespace
}  // namespace stormsim::qed
