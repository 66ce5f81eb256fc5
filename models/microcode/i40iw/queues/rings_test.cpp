// The chip's side of the i40iw rings, against what libirdma writes and reads.

#include "models/hsi/i40iw/rings.h"

#include "models/microcode/testing/ring_vectors.h"

namespace stormsim::i40iw {
namespace {

using namespace test_vectors;  // NOLINT(google-build-using-namespace)

/// A ring in host memory whose undefined bytes hold rubbish, and the chip's place in it.
template <class Ahead, class Request>
struct PolledQueue {
    std::vector<u8> memory = std::vector<u8>(4096, 0x5a);
    WorkRing ring = personality::make_ring(Personality::I40iw, {}, 4096);
    Ahead prefetch{};

    Request load() {
        Request request{};
        Activation activation;
        if (!personality::load(ring, prefetch, request, activation.step)) {
            const auto& read = activation.first_output<ReadHost>();
            HostData reply{.bytes = read.bytes + read.wrapped_bytes};
            std::memcpy(reply.words, &memory[raw(read.address)], read.bytes);
            std::memcpy(reply.words + read.bytes / 8, &memory[raw(read.wrapped_address)], read.wrapped_bytes);
            personality::accept(prefetch, reply, activation.step);
            EXPECT_TRUE(personality::load(ring, prefetch, request, activation.step));
        }
        return request;
    }
    void advance() { personality::advance(ring, prefetch); }
};

using PolledSends = PolledQueue<SendPrefetch, SendRequest>;

void expect_key_change(const SendRequest& request, const Json& posted) {
    const KeyOrder& order = request.key_order;
    EXPECT_EQ(request.cause, Cause::None);
    EXPECT_TRUE(request.signalled);
    if (posted["opcode"] == "LOCAL_INV") {
        EXPECT_EQ(request.operation, Operation::LocalInvalidate);
        EXPECT_EQ(raw(order.key), number(posted["invalidate_rkey"]));
        return;
    }
    const Json& bind = posted["bind"];
    EXPECT_EQ(request.operation, Operation::BindWindow);
    EXPECT_EQ(raw(order.key), number(bind["mw_rkey"]));
    EXPECT_EQ(raw(order.region), number(bind["mr_rkey"]));
    EXPECT_EQ(order.bytes, number(bind["length"]));
    EXPECT_EQ(order.access, rights_in(bind["access"]));
    EXPECT_EQ(order.zero_based, has_flag(bind["access"], "ZERO_BASED"));
    // The library drops the address of a zero-based window.
    EXPECT_EQ(raw(order.address), order.zero_based ? 0 : number(bind["addr"]));
}

void expect_polled_send(PolledSends& queue, const Json& posted) {
    SendRequest request = queue.load();
    if (request.loaded && request.operation == Operation::Nop) {
        EXPECT_FALSE(request.signalled);
        queue.advance();
        request = queue.load();
    }
    ASSERT_TRUE(request.loaded);
    if (kOperations.contains(posted["opcode"])) {
        expect_transfer(queue.ring, queue.prefetch, request, posted);
        EXPECT_EQ(request.solicited,
                  request.operation == Operation::Send && has_flag(posted["send_flags"], "SOLICITED"));
    } else {
        expect_key_change(request, posted);
    }
    queue.advance();
}

TEST(IrdmaRings, AcceptedPostsDecodeToTheirWorkRequests) {
    int sends = 0;
    int receives = 0;
    for (const Json& vector : vectors_of("irdma")) {
        SCOPED_TRACE(vector["name"]);
        PolledSends send_queue;
        PolledQueue<ReceivePrefetch, ReceiveRequest> receive_queue;
        send_queue.ring.position = kQuantumBytes;  // Slot 0 is the kernel's
        personality::open_ring(receive_queue.ring, true);
        for (const Json& step : vector["steps"]) {
            if (step["in"]["call"] == "post_send" && step["out"]["rc"] == 0) {
                apply_changes(step["out"], send_queue.memory);
                personality::ring_doorbell(send_queue.ring, 0);
                for (const Json& posted : step["in"]["wrs"]) {
                    expect_polled_send(send_queue, posted);
                    ++sends;
                }
            } else if (step["in"]["call"] == "post_recv" && step["out"]["rc"] == 0) {
                apply_changes(step["out"], receive_queue.memory);
                for (const Json& posted : step["in"]["wrs"]) {
                    const ReceiveRequest request = receive_queue.load();
                    EXPECT_TRUE(request.loaded && request.cause == Cause::None);
                    EXPECT_EQ(request.bytes, total_bytes(posted));
                    expect_sges(request.sges, posted["sg_list"]);
                    receive_queue.advance();
                    ++receives;
                }
            }
            EXPECT_FALSE(send_queue.load().loaded || receive_queue.load().loaded);
            EXPECT_EQ(personality::posted(send_queue.ring), 0);
        }
    }
    EXPECT_EQ(sends, 93);
    EXPECT_EQ(receives, 13);
}

/// What the transport reports for the request with this id, which the vector has posted.
Completion completion_for(const Json& vector, const Json& polled) {
    const Json& posts = vector["steps"][0];
    const Json& requests = posts["in"]["wrs"];
    Completion completion{.is_receive = posts["in"]["call"] == "post_recv",
                          .qp = {.index = polled["qp_num"]}};
    if (completion.is_receive) {
        const u64 earlier = number(polled["wr_id"]) - number(requests[0]["wr_id"]);
        completion.position = static_cast<u16>(earlier * kLargestReceiveWqe / kQuantumBytes);
        completion.opcode = raw(RdmapOpcode::Send);
        completion.bytes = polled.value("byte_len", 0U);
        completion.invalidated = polled.contains("invalidated_rkey");
        completion.key = Key(number(polled.value("invalidated_rkey", "0")));
    } else {
        PolledSends queue;
        queue.ring.position = kQuantumBytes;
        apply_changes(posts["out"], queue.memory);
        if (queue.load().operation == Operation::Nop) {
            queue.advance();
        }
        completion.opcode = queue.load().opcode;
        completion.position = position_in(queue.ring);
    }
    if (polled.contains("vendor_err")) {
        completion.status = Status::Flushed;
        completion.bytes = static_cast<u32>(number(polled["vendor_err"]));
    }
    return completion;
}

TEST(IrdmaRings, CqesAreThoseThatLibirdmaReadsAsTheirStatus) {
    int compared = 0;
    for (const Json& vector : vectors_of("irdma")) {
        SCOPED_TRACE(vector["name"]);
        for (const Json& step : vector["steps"]) {
            const Json polled = step["out"].value("wcs", Json::array());
            for (std::size_t index = 0; !polled.empty() && index < step["in"]["cqes"].size(); ++index) {
                Activation activation;
                personality::write_cqe({.personality = Personality::I40iw},
                                       completion_for(vector, polled[index]), activation.step);
                const u8* ours = microcode::bytes_in(activation.first_output<WriteHost>().words);
                EXPECT_EQ(std::vector<u8>(ours, ours + Cqe::kBytes),
                          bytes_of(step["in"]["cqes"][index]["bytes"]));
                ++compared;
            }
        }
    }
    EXPECT_EQ(compared, 22);
}

}  // namespace
}  // namespace stormsim::i40iw
