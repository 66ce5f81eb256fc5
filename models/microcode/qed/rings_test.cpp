// The chip's side of the qed rings, against what libqedr writes and reads.

#include <gtest/gtest.h>

#include <cstring>

#include "models/hsi/qed/rings.h"
#include "models/microcode/testing/ring_vectors.h"

namespace stormsim::qed {
namespace {

using namespace test_vectors;  // NOLINT(google-build-using-namespace)

constexpr u32 kRingBytes = 4096;

/// A ring in host memory whose undefined bytes hold rubbish, and the chip's place in it.
template <class Ahead>
struct Queue {
    std::vector<u8> memory = std::vector<u8>(kRingBytes, 0xa5);
    WorkRing ring = personality::make_ring(Personality::Qed, {}, kRingBytes);
    Ahead prefetch{};
    ObjectType type = ObjectType::Qp;

    void apply(const Json& out) {
        apply_changes(out, memory);
        Json rung = out["doorbells"].back();
        if (rung["offset"] == "0x358") {  // iWARP's second receive doorbell has no producer
            rung = out["doorbells"].front();
        }
        const std::vector<u8> doorbell = bytes_of(rung["bytes"]);
        personality::ring_doorbell(ring, doorbell[2] + 256U * doorbell[3]);
    }

    template <class Request>
    Request load() {
        Request request{};
        for (int fetches = 0; fetches < 3; ++fetches) {
            Activation activation{{.object = {.type = type}}};
            if (personality::load(ring, prefetch, request, activation.step)) {
                break;
            }
            const auto& read = activation.first_output<ReadHost>();
            HostData reply{.bytes = read.bytes};
            std::memcpy(reply.words, &memory[raw(read.address)], read.bytes);
            personality::accept(prefetch, reply, activation.step);
        }
        EXPECT_TRUE(request.loaded);
        return request;
    }
};

PacketExtras extras_of(const Queue<SendPrefetch>& queue, const SendRequest& request) {
    PacketExtras extras{};
    Activation activation;
    personality::Qed::read_extras(queue.prefetch, request, extras, activation.step);
    return extras;
}

void expect_atomic(const Queue<SendPrefetch>& queue, const SendRequest& request, const Json& posted) {
    const bool swaps = posted.contains("swap");
    EXPECT_EQ(request.fault, Status::Success);
    EXPECT_EQ(request.operation, swaps ? Operation::CompareSwap : Operation::FetchAdd);
    EXPECT_EQ(request.bytes, 8);
    EXPECT_EQ(request.sge_count, 1);
    expect_sges(request.sges, posted["sg_list"]);
    EXPECT_EQ(raw(request.remote_address), number(posted["remote_addr"]));
    EXPECT_EQ(raw(request.remote_key), number(posted["rkey"]));
    const ExtendedHeaders extended = extras_of(queue, request).extended;
    EXPECT_EQ(extended.operand, operand_in(posted));
    EXPECT_EQ(extended.compare, swaps ? number(posted["compare_add"]) : 0);
}

/// False if the request is of a kind that the chip refuses.
bool expect_send(Queue<SendPrefetch>& queue, const Json& posted) {
    const auto request = queue.load<SendRequest>();
    const std::optional<u32> immediate = immediate_in(posted);
    if ((immediate && queue.type == ObjectType::IwarpQp) || posted["sg_list"].size() > kMostSges) {
        EXPECT_EQ(request.fault, Status::LocalQpOperation);
        return false;
    }
    if (posted.contains("compare_add")) {
        expect_atomic(queue, request, posted);
        return true;
    }
    EXPECT_EQ(request.mode, immediate ? RequestMode::Immediate : RequestMode::Plain);
    if (immediate) {
        EXPECT_EQ(extras_of(queue, request).extended.immediate, immediate);
    }
    EXPECT_EQ(request.solicited, has_flag(posted["send_flags"], "SOLICITED"));
    expect_transfer(queue.ring, queue.prefetch, request, posted);
    return true;
}

TEST(QedRings, AcceptedPostsDecodeToTheirWorkRequests) {
    int sends = 0;
    int refused = 0;
    int receives = 0;
    std::vector<Json> vectors = vectors_of("qedr-roce");
    std::ranges::copy(vectors_of("qedr-iwarp"), std::back_inserter(vectors));
    for (const Json& vector : vectors) {
        SCOPED_TRACE(vector["name"]);
        Queue<SendPrefetch> send_queue{.type = vector["profile"] == "qedr-iwarp" ? ObjectType::IwarpQp
                                                                                 : ObjectType::Qp};
        Queue<ReceivePrefetch> receive_queue;
        for (const Json& step : vector["steps"]) {
            if (step["in"]["call"] == "post_send" && step["out"]["rc"] == 0) {
                send_queue.apply(step["out"]);
                for (const Json& posted : step["in"]["wrs"]) {
                    ++(expect_send(send_queue, posted) ? sends : refused);
                    personality::advance(send_queue.ring, send_queue.prefetch);
                }
            } else if (step["in"]["call"] == "post_recv" && step["out"]["rc"] == 0) {
                receive_queue.apply(step["out"]);
                for (const Json& posted : step["in"]["wrs"]) {
                    const auto request = receive_queue.load<ReceiveRequest>();
                    EXPECT_EQ(request.fault, Status::Success);
                    EXPECT_EQ(request.bytes, total_bytes(posted));
                    expect_sges(request.sges, posted["sg_list"]);
                    personality::advance(receive_queue.ring, receive_queue.prefetch);
                    ++receives;
                }
            }
        }
        EXPECT_EQ(personality::posted(send_queue.ring) + personality::posted(receive_queue.ring), 0);
    }
    EXPECT_EQ(sends, 113 + 13);
    EXPECT_EQ(refused, 3 + 4);
    EXPECT_EQ(receives, 36 + 1);
}

// libqedr has no UD, so these bytes follow docs/qed.md.
TEST(QedRings, ADatagramCarriesItsDestination) {
    for (const bool ipv6 : {false, true}) {
        Queue<SendPrefetch> queue;
        std::ranges::copy(
            bytes_of(std::string("3412feca030000005634120921110400") + "0f0e0d0c0b0a0760efbead1bdebc0a6a" +
                     (ipv6 ? "050000000000000000000000b80d0120" : "050200c0ffff00000000000000000000") +
                     "0000000000030201"),
            queue.memory.begin());
        personality::ring_doorbell(queue.ring, 1);
        const auto request = queue.load<SendRequest>();
        EXPECT_EQ(request.fault, Status::Success);
        EXPECT_EQ(request.mode, RequestMode::Datagram | RequestMode::Immediate);
        EXPECT_EQ(raw(request.remote_key), 0x1badbeef);
        expect_inline(queue.ring, queue.prefetch,
                      Json::parse(R"({"sg_list": [{"length": 3, "data": "010203"}]})"));
        const PacketExtras extras = extras_of(queue, request);
        const RocePath& path = extras.path;
        EXPECT_EQ(extras.extended.immediate, 0xcafe1234);
        EXPECT_EQ(std::tuple(raw(path.route.mac), raw(path.route.qp)),
                  std::tuple(0x0a0b0c0d0e0fU, 0x123456U));
        EXPECT_EQ(raw(path.route.ip), ipv6 ? 0 : 0xc0000205);
        EXPECT_EQ(path.ipv6, (ipv6 ? IpAddress{0x20010db800000000, 5} : IpAddress{}));
        EXPECT_EQ(std::tuple(path.flow_label, path.vlan, path.hop_limit, path.traffic_class),
                  std::tuple(0xabcdeU, 0x6007, 9, 0x6a));
    }
}

TEST(QedRings, CqesAreThoseThatLibqedrReadsAsTheirStatus) {
    int compared = 0;
    for (const Json& vector : vectors_of("qedr-roce")) {
        SCOPED_TRACE(vector["name"]);
        for (const Json& step : vector["steps"]) {
            // The noted cases are quirks of the provider.
            if (step["in"]["call"] != "poll_cq" || step["out"]["wcs"].empty() || vector.contains("note")) {
                continue;
            }
            const Json& cqe = step["in"]["cqes"][0];
            const Json& fields = cqe["fields"];
            const bool is_receive = fields["type"] == "responder_rq";
            const int marks = fields.value("imm", 0) * raw(ReceiveMark::Immediate) +
                              fields.value("rdma", 0) * raw(ReceiveMark::Write);
            Activation activation;
            personality::write_cqe({},
                                   {.finished = fields[is_receive ? "rq_cons" : "sq_cons"],
                                    .bytes = fields.value("length", 0U),
                                    .status = kStatuses.at(step["out"]["wcs"].back()["status"]),
                                    .is_receive = is_receive,
                                    .invalidated = fields.value("inv", 0) != 0,
                                    .opcode = static_cast<u8>(marks),
                                    .key = Key(number(fields.value("imm_or_rkey", "0")))},
                                   activation.step);
            const u8* ours = microcode::bytes_in(activation.first_output<WriteHost>().words);
            EXPECT_EQ(std::vector<u8>(ours, ours + Cqe::kBytes), bytes_of(cqe["bytes"]));
            ++compared;
        }
    }
    EXPECT_EQ(compared, 30);
}

}  // namespace
}  // namespace stormsim::qed
