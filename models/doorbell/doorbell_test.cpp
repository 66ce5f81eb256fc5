#include <gtest/gtest.h>

#include "models/doorbell/doorbell_fifo.h"
#include "models/doorbell/doorbell_interface.h"
#include "models/hsi/qed/bar.h"

namespace stormsim {
namespace {

using Outcome = DoorbellFifo::Outcome;

template <class Body>
Body body_of(const Doorbell& doorbell) {
    EXPECT_EQ(doorbell.kind, kKindOf<Body>);
    Message message{};
    doorbell.write_to(message);
    return message.body<Body>();
}

Doorbell decoded(u64 offset, u64 value, u32 bytes) {
    return decode_bar_write(offset, value, bytes).value_or(Doorbell{});
}

Doorbell send(u32 qp, u32 producer) { return Doorbell::of(ObjectType::Qp, qp, SendDoorbell{producer}); }

// The values are stores of libqedr's, for QP 291 and CQ 837.
TEST(QedDecoder, ReadsTheProvidersDoorbells) {
    EXPECT_EQ(decoded(0x210, 0x00030247, 4).object.index, 291);
    EXPECT_EQ(body_of<SendDoorbell>(decoded(0x210, 0x00030247, 4)).doorbell, 3);
    EXPECT_EQ(decoded(0x2c8, 0x00010246, 4).object.index, 291);
    EXPECT_EQ(body_of<ReceiveDoorbell>(decoded(0x2c8, 0x00010246, 4)).doorbell, 1);

    const Doorbell armed = decoded(0x260, 0x0000000101100345, 8);
    EXPECT_EQ(armed.object.index, 837);
    EXPECT_EQ(body_of<CompletionDoorbell>(armed).consumer, 1);
    EXPECT_TRUE(body_of<CompletionDoorbell>(armed).arm_any);
    EXPECT_TRUE(body_of<CompletionDoorbell>(decoded(0x260, 0x01080345, 8)).arm_solicited);
}

// libqedr's stores for an iWARP QP with the connection id 582.
TEST(QedDecoder, GivesAnIwarpQpOneConnectionId) {
    for (const auto& [offset, kind] :
         {std::pair{0x2210U, kKindOf<SendDoorbell>}, std::pair{0x22d8U, kKindOf<ReceiveDoorbell>}}) {
        const Doorbell doorbell = decoded(offset, 0x00010246, 4);
        EXPECT_EQ(doorbell.object.type, ObjectType::IwarpQp);
        EXPECT_EQ(doorbell.object.index, 582);
        EXPECT_EQ(doorbell.kind, kind);
        EXPECT_FALSE(decode_bar_write(offset, 0x00018000, 4));
    }
    EXPECT_TRUE(qed::is_flag_doorbell(0x2358, 0x00020246, 4));
    EXPECT_FALSE(decode_bar_write(0x2358, 0x00020246, 4));
}

TEST(EverestDecoder, TakesTheQueueFromTheAddress) {
    EXPECT_EQ(decoded(0x40000 + 8 * 32767, 0x00030020, 4).object.index, 32767);
    EXPECT_EQ(body_of<SendDoorbell>(decoded(0x40008, 0x00030020, 4)).doorbell, 3);
    EXPECT_EQ(body_of<ReceiveDoorbell>(decoded(0x40008, 0x00050021, 4)).doorbell, 5);
    const Doorbell armed = decoded(0x80000 + 8 * 837, 0x0000000700000220, 8);
    EXPECT_EQ(armed.object.index, 837);
    EXPECT_EQ(body_of<CompletionDoorbell>(armed).consumer, 7);
    EXPECT_TRUE(body_of<CompletionDoorbell>(armed).arm_solicited);
    EXPECT_FALSE(decode_bar_write(0x40008, 0x00030010, 4)) << "TOE's connection type";
    EXPECT_FALSE(decode_bar_write(0x40004, 0x00030020, 4));
    EXPECT_FALSE(decode_bar_write(0x80000, 0x00030020, 4));
}

TEST(QedDecoder, IgnoresWhatIsNoRegister) {
    EXPECT_FALSE(decode_bar_write(0x210, 0x00010246, 4)) << "the responder's id on the send doorbell";
    EXPECT_FALSE(decode_bar_write(0x210, 0x00010247, 8));
    EXPECT_FALSE(decode_bar_write(qed::bar::kSegments + 4, 1, 8));
    EXPECT_FALSE(qed::decode_bar_write(qed::bar::kSegments + 8 * hmc::kMostSegments, 1, 8));
}

std::string faulty_field(const DoorbellHead& head) {
    const std::optional<HeadFault> fault = fault_in(head);
    return fault ? fault->field : "";
}

TEST(DoorbellHead, WhatTheDecoderMakesHasNoFault) {
    u32 count = 0;
    for (u64 offset = 0; offset < 0x11000; offset += 8) {
        for (const u32 bytes : {4, 8}) {
            for (const u64 value : {0xfffffffffdfffffeU, 0xfffffffffdffffffU}) {
                if (const auto doorbell = decode_bar_write(offset, value, bytes)) {
                    EXPECT_EQ(faulty_field(head_of(*doorbell)), "") << offset;
                    ++count;
                }
            }
        }
    }
    EXPECT_EQ(count, 2 + 2 * (9 + hmc::kObjectTypes + hmc::kMostSegments));
}

TEST(DoorbellHead, WhatWouldOverrunATableIsAFault) {
    const auto with = [](const Doorbell& doorbell, auto field, u64 value) {
        DoorbellHead head = head_of(doorbell);
        head.*field = static_cast<std::remove_reference_t<decltype(head.*field)>>(value);
        return faulty_field(head);
    };
    const Doorbell segment = decoded(qed::bar::kSegments, 0, 8);
    EXPECT_EQ(with(send(1, 1), &DoorbellHead::kind, 255), "kind");
    EXPECT_EQ(with(send(1, 1), &DoorbellHead::object_type, raw(ObjectType::Cq)), "object_type");
    EXPECT_EQ(with(send(1, 1), &DoorbellHead::body_bytes, 200), "body_bytes");
    EXPECT_EQ(with(send(1, 1), &DoorbellHead::index, 32768), "index");
    EXPECT_EQ(with(decoded(0x260, 0x01080345, 8), &DoorbellHead::body_low, u64{2} << 32U), "body_low");
    EXPECT_EQ(with(decoded(qed::bar::kObjectRanges, 0, 8), &DoorbellHead::body_high, hmc::kObjectTypes),
              "body_high");
    EXPECT_EQ(with(decoded(0x10000, 0, 8), &DoorbellHead::body_low, 2), "body_low");
    EXPECT_EQ(with(segment, &DoorbellHead::body_high, 4096), "body_high");
    EXPECT_EQ(with(segment, &DoorbellHead::body_high, u64{2} << 40U), "body_high");
}

TEST(DoorbellFifo, MergesIntoTheWaitingDoorbellEvenWhenFull) {
    DoorbellFifo fifo(2, true);
    EXPECT_EQ(fifo.push(send(1, 1)), Outcome::Queued);
    EXPECT_EQ(fifo.push(send(2, 1)), Outcome::Queued);
    EXPECT_EQ(fifo.push(send(1, 2)), Outcome::Merged);
    EXPECT_EQ(fifo.push(send(3, 1)), Outcome::Full);
    EXPECT_EQ(body_of<SendDoorbell>(fifo.pop()).doorbell, 2);
    EXPECT_EQ(fifo.push(send(1, 3)), Outcome::Queued);
    EXPECT_EQ(fifo.pop().object.index, 2);
}

TEST(DoorbellFifo, MergingKeepsTheArming) {
    DoorbellFifo fifo(2, true);
    fifo.push(Doorbell::of(ObjectType::Cq, 0, CompletionDoorbell{1, true}));
    fifo.push(Doorbell::of(ObjectType::Cq, 0, CompletionDoorbell{2, false}));
    const auto merged = body_of<CompletionDoorbell>(fifo.pop());
    EXPECT_EQ(merged.consumer, 2);
    EXPECT_TRUE(merged.arm_any);
}

TEST(DoorbellFifo, NothingPassesARegisterWrite) {
    DoorbellFifo fifo(8, true);
    fifo.push(send(1, 1));
    fifo.push(Doorbell::of(ObjectType::Function, 0, ControlDoorbell{1}));
    EXPECT_EQ(fifo.push(send(1, 2)), Outcome::Queued);
    EXPECT_EQ(fifo.push(send(1, 3)), Outcome::Merged);
}

TEST(DoorbellFifo, AggregationCanBeOff) {
    DoorbellFifo fifo(1, false);
    fifo.push(send(1, 1));
    EXPECT_EQ(fifo.push(send(1, 2)), Outcome::Full);
}

}  // namespace
}  // namespace stormsim
