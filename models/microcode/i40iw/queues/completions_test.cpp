// Cstorm's handlers for i40iw, in the ways that our driver does not use them.

#include <gmock/gmock.h>

#include <cstring>
#include <map>

#include "models/hsi/i40iw/event_table.h"
#include "models/hsi/i40iw/rings.h"
#include "models/microcode/handler.h"

namespace stormsim::i40iw {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// One CQ and its function, with host memory. Every message is handled at once.
class I40iwCstorm : public testing::Test {
  protected:
    static constexpr u64 kCqHandle = 0x7123456789abcdef;
    static constexpr u32 kCqId = 9;
    static constexpr HostAddress kRing{0x1000};
    static constexpr HostAddress kShadow{0x2000};
    static constexpr HostAddress kCeq{0x3000};
    static constexpr HostAddress kAeq{0x4000};

    I40iwCstorm() {
        function_.personality = Personality::I40iw;
        to_function(CreateEventQueue{{{.ring = kCeq, .entries = 3, .ceq = 15}}});
        to_function(CreateEventQueue{{{.ring = kAeq, .entries = 2, .kind = EventQueueKind::Asynchronous}}});
    }

    template <class Body>
    void to_cq(const Body& body) {
        Message message{};
        compose<Body>(message, {.index = kCqId, .type = ObjectType::Cq}) = body;
        handle(message);
    }
    template <class Body>
    void to_function(const Body& body) {
        Message message{};
        compose<Body>(message, {.type = ObjectType::Function}) = body;
        handle(message);
    }

    void create(ShadowedCqSettings settings) {
        settings.ring = kRing;
        settings.handle = kCqHandle;
        settings.shadow = kShadow;
        settings.ceq = 15;
        to_cq(CreateShadowedCq{{settings}});
    }
    void complete(u32 count = 1, bool solicited = false) {
        for (; count > 0; --count) {
            to_cq(Completion{.is_receive = true, .solicited = solicited});
        }
    }
    void consume_to(u32 index) { CqShadow::consumer.set(at(kShadow), index); }
    void arm(u32 sequence, bool any = true) {
        CqShadow::arm_sequence.set(at(kShadow), sequence);
        CqShadow::arm_any.set(at(kShadow), any);
        CqShadow::arm_solicited.set(at(kShadow), 1);
        to_cq(ArmCq{});
    }

    u8* at(HostAddress address) { return &memory_[raw(address)]; }
    u64 word(HostAddress address) { return *reinterpret_cast<const u64*>(at(address)); }

    u32 reads = 0;
    u32 interrupts = 0;
    std::vector<Cause> faults;
    std::vector<CommandResult> cq_results;

  private:
    void handle(const Message& input) {  // NOLINT(misc-no-recursion)
        const ObjectType type = input.header.object.type;
        Outbox outbox{};
        microcode::PathTaken path;
        outbox.used = microcode::find_handler(StormId::C, type, input.header.kind)
                          ->run(input, type == ObjectType::Cq ? static_cast<void*>(&cq_) : &function_,
                                outbox.bytes, &path);
        outbox.for_each([&](const Message& output) { pass_on(output); });  // NOLINT(misc-no-recursion)
    }

    void pass_on(const Message& message) {  // NOLINT(misc-no-recursion)
        if (is<WriteHost>(message)) {
            const auto& write = message.body<WriteHost>();
            std::memcpy(at(write.address), write.words, write.bytes);
            interrupts += write.then_interrupt ? 1 : 0;
        } else if (is<ReadHost>(message)) {
            ++reads;
            HostData reply{.bytes = message.body<ReadHost>().bytes};
            std::memcpy(reply.words, at(message.body<ReadHost>().address), reply.bytes);
            to_cq(reply);
        } else if (is<QpFault>(message)) {
            faults.push_back(message.body<QpFault>().cause);
        } else if (is<CommandDone>(message)) {
            cq_results.push_back(message.body<CommandDone>().result);
        } else if (is<NotifyCeq>(message) || is<RaiseEvent>(message)) {
            handle(message);
        }
    }

    std::vector<u8> memory_ = std::vector<u8>(0x5000);
    CstormCq cq_{};
    CstormFunction function_{};
};

constexpr u64 kValidBit = u64{1} << 63U;

// Shows: I40IW_CQPSQ_CQ_ENCEQEMASK, I40IW_CQ_DBSA_ARM_SEQ_NUM, I40IW_CEQE_CQCTX, I40IW_CEQE_VALID
TEST_F(I40iwCstorm, GivesOneCeqeForEachArmingAndHoldsItUntilTheLastIsAcknowledged) {
    create({.entries = 16, .has_ceq = true, .masks_events = true});
    complete();
    arm(1);
    EXPECT_EQ(word(kCeq), kCqHandle | kValidBit);
    arm(2);
    EXPECT_EQ(interrupts, 1);
    to_cq(CqEventConsumed{});
    EXPECT_EQ(interrupts, 2);
    to_cq(CqEventConsumed{});
    arm(2);
    EXPECT_EQ(interrupts, 2);

    to_cq(ModifyShadowedCq{{{.ceq = 15, .has_ceq = true}}});
    arm(3);
    arm(0);
    EXPECT_EQ(interrupts, 4);
    EXPECT_EQ(word(kCeq), kCqHandle);

    to_cq(ModifyShadowedCq{});
    arm(1);
    EXPECT_EQ(interrupts, 5) << "a command that names no CEQ keeps the old one";
}

// Shows: I40IW_CQPSQ_CQ_SHADOW_READ_THRESHOLD, I40IW_CQPSQ_CQ_CHKOVERFLOW, I40IW_CQ_DBSA_CQEIDX
TEST_F(I40iwCstorm, ReadsTheConsumerByItsThresholdAndOverflowsOnlyByANewLook) {
    create({.entries = 8, .threshold = 3, .checks_overflow = true});
    complete(4);
    EXPECT_EQ(reads, 0);
    complete(3);
    EXPECT_EQ(reads, 3);
    consume_to(1);
    complete();
    EXPECT_THAT(faults, IsEmpty());
    complete();
    EXPECT_THAT(faults, ElementsAre(Cause::ReceiveCqFailed));
    EXPECT_EQ(word(kRing + 24) & kValidBit, kValidBit);
    EXPECT_EQ(word(kAeq), kCqHandle);
    EXPECT_EQ(word(kAeq + 8), kValidBit | (u64{0x2} << 50U) | (u64{0x702} << 34U) | kCqId);

    to_cq(DestroyCq{});
    create({.entries = 8, .threshold = 3});
    reads = 0;
    complete(9);
    EXPECT_EQ(reads, 0);
    EXPECT_EQ(word(kRing + 24) & kValidBit, 0);
}

// Shows: I40IW_CQPSQ_CQ_AVOIDMEMCNFLCT, I40IW_CCQ_OPRETVAL
TEST_F(I40iwCstorm, SpreadsWideCqesAndWritesThoseOfCommands) {
    create({.entries = 4, .wide_entries = true});
    complete();
    to_cq(CommandCompleted{.handle = 5, .return_value = 6, .code = 0xffff0007, .wqe_index = 8, .opcode = 9});
    EXPECT_THAT((std::array{word(kRing + 56), word(kRing + 72), word(kRing + 80), word(kRing + 88)}),
                ElementsAre(0, 5, 6, 0xc9800008ffff0007));
}

// Shows: I40IW_CQ_DBSA_SW_CQ_SELECT
TEST_F(I40iwCstorm, BelievesTheConsumerOnlyOfTheRingThatTheHostSelects) {
    create({.entries = 8, .checks_overflow = true});
    complete(5);
    consume_to(5);
    const ModifyShadowedCq resize{
        {{.ring = kRing + 0x800, .entries = 4, .checks_overflow = true, .resizes = true}}};
    to_cq(resize);
    complete(3);
    consume_to(2);
    CqShadow::select.set(at(kShadow), 1);
    complete(2);
    EXPECT_THAT(faults, IsEmpty());
    to_cq(resize);
    complete(4);
    EXPECT_EQ(faults.size(), 1);
}

TEST_F(I40iwCstorm, RefusesWhatCannotBeACqAndFailsOneWhoseConsumerIsAhead) {
    using enum CommandResult;
    create({.entries = 1});
    create({.entries = 0x40000});
    to_cq(ModifyShadowedCq{});
    create({.entries = 8});
    create({.entries = 8});
    to_cq(ModifyShadowedCq{{{.ceq = 16, .has_ceq = true}}});
    EXPECT_THAT(cq_results,
                ElementsAre(BadParameter, BadParameter, WrongState, Success, WrongState, BadParameter));
    complete(2);
    consume_to(3);
    arm(1);
    EXPECT_EQ(Aeqe::code.get(at(kAeq)), 0x203);
}

// Shows: I40IW_AEQE_OVERFLOW, I40IW_AEQE_VALID, I40IW_AEQE_COMPCTX, I40IW_AEQE_QPCQID, I40IW_AEQE_WQDESCIDX
// Shows: I40IW_AEQE_AECODE, I40IW_AEQE_AESRC, I40IW_AEQE_IWSTATE, I40IW_AEQE_TCPSTATE, I40IW_AEQE_Q2DATA
TEST_F(I40iwCstorm, FillsEveryFieldOfAnAeqeAndSaysWhenEventsWereLost) {
    to_function(RaiseEvent{.event = AsyncEvent::FirstFpdu});
    EXPECT_EQ(interrupts, 0);
    to_function(RaiseEvent{.handle = 77,
                           .event = AsyncEvent::QpError,
                           .cause = Cause::LocalKey,
                           .nuance = Nuance::KeyTag,
                           .origin = Origin::SendQueue,
                           .index = 0x123,
                           .position = 0x3001,
                           .rdma_state = RdmaState::Terminate,
                           .tcp_state = TcpState::FinWait2,
                           .has_frame = true});
    EXPECT_EQ(word(kAeq), 77);
    EXPECT_EQ(word(kAeq + 8), kValidBit | (u64{1} << 61U) | (u64{10} << 57U) | (u64{5} << 54U) |
                                  (u64{5} << 50U) | (u64{0x106} << 34U) | (u64{0x3001} << 18U) | 0x123U);
    for (u32 code = 1; code <= 3; ++code) {
        to_function(RaiseEvent{.event = AsyncEvent::HostEvent, .detail = code | (0xbU << 16U)});
    }
    EXPECT_EQ(interrupts, 2);
    to_function(EventsReturned{~0U});
    EXPECT_EQ(interrupts, 3);
    EXPECT_EQ(word(kAeq + 8), (u64{0xb} << 50U) | (u64{2} << 34U) | (u64{1} << 33U));
}

TEST(I40iwEventTable, GivesEveryErrorACodeThatKeepsItsStatus) {
    for (u8 each = 1; each < kCauseCount; ++each) {
        const Cause cause{each};
        for (u8 nuance = 0; nuance <= raw(Nuance::Opcode); ++nuance) {
            const EventRow sent =
                encode_event(AsyncEvent::QpError, cause, Nuance{nuance}, EventSource::None, 0);
            const EventRow read = decode_event(sent.code, sent.source);
            EXPECT_EQ(encode_event(read.event, read.cause, read.nuance, sent.source, 1).code, sent.code)
                << name_of(cause);
            if (cause != Cause::RemoteTermination && cause != Cause::Requested) {
                EXPECT_EQ(status_of(read.cause), status_of(cause)) << name_of(cause) << " " << int{nuance};
            }
        }
    }
}

}  // namespace
}  // namespace stormsim::i40iw
