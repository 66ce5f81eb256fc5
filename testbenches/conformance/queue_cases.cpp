// Work requests that move data, and the queues that they pass through.

#include "models/hsi/everest/bar.h"
#include "models/hsi/object_control.h"
#include "testbenches/conformance/cases.h"

namespace stormsim::conformance {
namespace {

using everest::Command;
using everest::Cqe;

Fact opcode(const std::string& name, u32 number) { return {Kind::Opcode, name, number}; }

/// The low three bits of each such opcode are RDMAP's.
Case transfer(const std::string& test, const std::string& name, u32 number, const SendRequest& request) {
    return {test, {opcode(name, number), succeeded()}, [=](Bench& bench) {
                ScriptedPeer& peer = bench.connect();
                const Sge source = bench.region(125);
                bench.post(with(request, [](SendRequest& own) { own.remote_key = Key{0x1234}; }),
                           {{source.address, source.bytes, request.inline_data ? Key{} : source.key}});
                const HeardFpdu heard = peer.fpdus().at(0);
                EXPECT_EQ(raw(heard.header.opcode()), number % 8);
                EXPECT_EQ(heard.payload, Bench::pattern(125));
                EXPECT_EQ(raw(heard.header.key), request.invalidate || number % 8 == 0 ? 0x1234 : 0);
                bench.measured["EVEREST_SQ_WQE_OP_INLINE"] =
                    bench.opcodes.back() ^ raw(heard.header.opcode());
            }};
}

/// It ends by writing from the sink, which shows whether that is still valid.
void read_and_reuse(Bench& bench, bool invalidate) {
    ScriptedPeer& peer = bench.connect();
    const Sge sink = bench.region();
    bench.post({.opcode = SendOpcode::Read, .invalidate = invalidate}, {sink});
    EXPECT_EQ(peer.fpdus().at(0).header.opcode(), RdmapOpcode::ReadRequest);
    bench.measured["EVEREST_SQ_WQE_OP_INTERNAL"] = bench.opcodes.back() ^ 1U;
    const std::vector<u8> answer(sink.bytes, 0x5a);
    bench.hear(peer.header(RdmapOpcode::ReadResponse, sink.key, sink.address), answer);
    EXPECT_EQ(bench.contents(sink), answer);
    bench.post({.opcode = SendOpcode::Write}, {sink});
    EXPECT_EQ(Cqe::status.get(bench.cqes().at(1).data()), invalidate ? 252 : 0);
}

auto patched_opcode(u8 number) {
    return [=](Bench& bench) {
        bench.connect();
        bench.post({}, {}, [=](u8* wqe) { wqe[0] = number; });
    };
}

Cases opcode_cases() {
    const Fact bad_wqe = completion("INVALID_WQE", 232);
    Cases cases{
        {"Read", {opcode("READ", 1), succeeded()}, [](Bench& bench) { read_and_reuse(bench, false); }},
        {"ReadAndInvalidate",
         {opcode("READ_INVAL_LOCAL", 0x81), succeeded(), constant("EVEREST_SQ_WQE_OP_INTERNAL", 0x80)},
         [](Bench& bench) { read_and_reuse(bench, true); }},
        {"ReadResponseAsWqe",
         {opcode("READ_RESP", 2), bad_wqe, term("LOCAL_CATASTROPHIC_ERROR", 0)},
         patched_opcode(2)},
        {"InvalidOpcode", {opcode("EVEREST_SQ_WQE_INVALID_OPCODE", 0xff), bad_wqe}, patched_opcode(0xff)},
        {"TerminateRequest", {opcode("TERMINATE", 7), succeeded()}, [](Bench& bench) {
             ScriptedPeer& peer = bench.connect();
             bench.post({.opcode = SendOpcode::Terminate, .terminate_code = TerminateCode{0x02ff}});
             EXPECT_THAT(peer.terminate(), testing::ElementsAre(0x02, 0xff, 0, 0));
         }}};
    const std::tuple<std::string, std::string, u32, SendRequest> transfers[] = {
        {"Write", "WRITE", 0, {.opcode = SendOpcode::Write}},
        {"Send", "SEND", 3, {}},
        {"SendInvalidate", "SEND_INVAL", 4, {.invalidate = true}},
        {"SendSolicited", "SEND_SE", 5, {.solicited = true}},
        {"SendSolicitedInvalidate", "SEND_SE_INVAL", 6, {.solicited = true, .invalidate = true}}};
    for (const auto& [test, name, number, request] : transfers) {
        cases.push_back(transfer(test, name, number, request));
        cases.push_back(transfer(test + "Inline", name + "_INLINE", number + 0x40,
                                 with(request, [](SendRequest& own) { own.inline_data = true; })));
    }
    cases.back().facts.push_back(constant("EVEREST_SQ_WQE_OP_INLINE", 0x40));
    return cases;
}

/// Scatters a Send over the most SGEs that the driver takes.
void fill_receive(Bench& bench, u32 asked, const std::string& name, u32 wqe_bytes) {
    bench.attributes.sges = asked;
    bench.connect();
    std::vector<Sge> sges(8, Sge{});
    std::ranges::generate(sges, [&] { return bench.region(4); });
    for (ReceiveRequest request{.sges = sges}; !bench.verbs().post_recv(bench.qp, {&request, 1}).ok();) {
        sges.pop_back();
        request.sges = sges;
    }
    EXPECT_EQ(bench.last_store.size(), wqe_bytes);
    bench.measured["RDMA_RQ_WQE_SHIFT"] = static_cast<u32>(std::countr_zero(bench.last_store.size()));
    Testbed::sleep(Bench::kSettle);
    const auto count = bench.measured[name] = static_cast<u32>(sges.size());
    bench.hear_send(4 * count);
    EXPECT_EQ(bench.contents(sges.back()).back(), 4 * count);
    bench.measured["RDMA_CQE_TYPE_NON_AGGR"] = Cqe::type.get(bench.cqes().at(0).data());
}

Cases request_cases() {
    const Fact local_errors[] = {completion("INVALID_STAG", 252), completion("BASE_AND_BOUNDS_VIOLATION", 68),
                                 completion("ACCESS_VIOLATION", 251), completion("INVALID_PD", 250),
                                 completion("WRAP_ERROR", 249)};
    Cases cases{{"SmallReceive",
                 {constant("RDMA_RQ_WQE_SGL_SIZE_SMALL", 2), constant("RDMA_RQ_WQE_SHIFT", 6),
                  constant("RDMA_CQE_TYPE_NON_AGGR", 1), succeeded()},
                 [](Bench& bench) { fill_receive(bench, 1, "RDMA_RQ_WQE_SGL_SIZE_SMALL", 64); }},
                {"BigReceive",
                 {constant("RDMA_RQ_WQE_SGL_SIZE_BIG", 6), succeeded()},
                 [](Bench& bench) { fill_receive(bench, 3, "RDMA_RQ_WQE_SGL_SIZE_BIG", 128); }},
                {"NoReceive",
                 {event("RQ_EMPTY", 85)},
                 [](Bench& bench) {
                     bench.connect();
                     bench.hear_send();
                 }},
                {"SmallReceiveOfThreeSges",
                 {completion("INVALID_WQE", 232), term("RQ_WQE_ERROR", 0)},
                 [](Bench& bench) {
                     bench.attributes.sges = 2;
                     bench.connect();
                     bench.post_receive({}, [](u8* wqe) { everest::ReceiveWqe::sge_count.set(wqe, 3); });
                     bench.hear_send();
                 }},
                {"SendTooLongForReceive",
                 {completion("INVALID_LENGTH", 237)},
                 [](Bench& bench) {
                     bench.connect();
                     bench.post_receive({bench.region(7)});
                     bench.hear_send(8);
                 }},
                {"ReadWithoutResources",
                 {completion("ZERO_ORD", 247)},
                 [](Bench& bench) {
                     bench.setup.offer.outbound_reads = 0;
                     bench.connect();
                     bench.post({.opcode = SendOpcode::Read}, {bench.region()});
                 }},
                {"UnreadableSendQueue", {completion("QP_CATASTROPHIC_ERROR", 254)}, [](Bench& bench) {
                     bench.connect();
                     const SendRequest empty;
                     bench.verbs().post_send(bench.qp, {&empty, 1});
                     bench.memory().unmap(bench.settings_of<QpSettings>(Command::AddConnection).send_ring);
                 }}};
    for (std::size_t index = 0; index < bad_sges().size(); ++index) {
        cases.push_back({"Receive" + bad_sges()[index].fault, {local_errors[index]}, [index](Bench& bench) {
                             bench.connect();
                             bench.post_receive({bad_sges()[index].make(bench)});
                             bench.hear_send();
                         }});
    }
    return cases;
}

/// Gives a queue a CQ of its own, and returns how many completions overflow that.
u32 use_tiny_cq(Bench& bench, CqNumber& cq) {
    cq = bench.verbs().create_cq(1);
    const u32 entries = bench.settings_of<CqSettings>(Command::CreateCq).entries;
    bench.connect();
    return entries + 1;
}

void use_srq(Bench& bench, u32 limit) {
    bench.attributes.srq = bench.verbs().create_srq({.pd = bench.attributes.pd, .limit = limit});
    bench.connect();
    bench.post_receive({bench.region()});
}

Cases shared_queue_cases() {
    const Fact overflow = event("CQ_OVERFLOW", 36);
    return {{"SendCqOverflow",
             {overflow,
              event("SQ_COMPLETION_CQ_OVERFLOW", 32),
              {Kind::Queue, "SQ", 1},
              term("SQ_COMPLETION_CQ_OVERFLOW", 0x0207)},
             [](Bench& bench) {
                 for (u32 left = use_tiny_cq(bench, bench.attributes.send_cq); left > 0; --left) {
                     bench.post({});
                 }
             }},
            {"ReceiveCqOverflow",
             {overflow, event("RQ_COMPLETION_CQ_OPERATION_ERROR", 33),
              term("RQ_COMPLETION_CQ_OPERATION_ERROR", 0x0207)},
             [](Bench& bench) {
                 for (u32 left = use_tiny_cq(bench, bench.attributes.receive_cq); left > 0; --left) {
                     bench.post_receive({});
                     bench.hear_send(0);
                 }
             }},
            {"FlushesOverflowCq",
             {overflow, term("CQ_OVERFLOW", kNoTerminate)},
             [](Bench& bench) {
                 u32 left = use_tiny_cq(bench, bench.attributes.receive_cq);
                 for (bench.verbs().move_to_error(bench.qp); left > 0; --left) {
                     bench.post_receive({});
                 }
             }},
            {"CqConsumerBeyondProducer",
             {event("CQ_OPERATION_ERROR", 37), term("CQ_OPERATION_ERROR", kNoTerminate)},
             [](Bench& bench) {
                 bench.connect();
                 bench.testbed.host(0).write_register(
                     everest::bar::kCqDoorbells + 8 * raw(bench.attributes.send_cq), 0x5'0000'0020);
             }},
            {"SolicitedNotification",
             {event("COMPLETION", 42), {Kind::EventType, "ASYNC", 0}, {Kind::Source, "CQ", 2}},
             [](Bench& bench) {
                 bench.connect();
                 bench.verbs().req_notify_cq(bench.attributes.receive_cq, true);
                 for (const RdmapOpcode each : {RdmapOpcode::Send, RdmapOpcode::SendSolicited}) {
                     bench.post_receive({});
                     bench.hear_send(0, each);
                     EXPECT_EQ(bench.verbs().wait_for_cq_event(0s).has_value(), is_solicited(each));
                 }
             }},
            {"SrqLimit",
             {event("SRQ_LIMIT_REACHED", 38),
              {Kind::Source, "SRQ", 3},
              term("SRQ_LIMIT_REACHED", kNoTerminate),
              succeeded()},
             [](Bench& bench) {
                 use_srq(bench, 1);
                 bench.hear_send();
                 EXPECT_EQ(bench.testbed.collect(0, bench.attributes.receive_cq, 1).at(0).id, 7);
             }},
            {"SrqWithWildProducers",
             {event("SRQ_CATASTROPHIC_ERROR", 40),
              event("SRQ_ERROR_ON_QP", 34),
              {Kind::Queue, "SRQ", 4},
              term("SRQ_ERROR_ON_QP", 0x0207)},
             [](Bench& bench) {
                 use_srq(bench, 0);
                 bench.memory().store(bench.settings_of<SrqSettings>(Command::CreateSrq).producers,
                                      Bench::pattern(8));
                 bench.hear_send();
             }}};
}

}  // namespace

Cases queue_cases() { return joined({opcode_cases(), request_cases(), shared_queue_cases()}); }

}  // namespace stormsim::conformance
