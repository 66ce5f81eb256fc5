// How a connection that we open begins and ends.

#include "testbenches/conformance/cases.h"

namespace stormsim::conformance {
namespace {

void receive_longest_terminate(Bench& bench) {
    ScriptedPeer& peer = bench.connect();
    peer.answers = false;
    bench.post({});
    std::vector<u8> message = Bench::pattern(52);
    message[2] = 0xe0;
    peer.answers = true;
    bench.hear(peer.header(RdmapOpcode::Terminate), message);
    const auto element = std::ranges::find(bench.events, 2, [](const auto& each) { return each[0]; });
    ASSERT_NE(element, bench.events.end());
    bench.measured["RDMA_MAX_TERMINATE_MESSAGE_SIZE"] = (*element)[3];
    EXPECT_EQ(std::vector(element->begin() + 12, element->end()), message);
    EXPECT_EQ(bench.verbs().wait_for_async_event(0s).value().terminate, message);
}

Case version_on_the_wire(const char* test, const char* name, RdmaVersion version, u32 number) {
    return {test,
            {constant(name, number)},
            [=](Bench& bench) {
                ScriptedPeer& peer = bench.connect();
                bench.post({});
                const DdpHeader header = peer.fpdus().at(0).header;
                EXPECT_EQ(header.rdmap_control >> 6U, bench.measured[name] = header.ddp_control & 3U);
            },
            [=](SystemConfig& config) { config.iwarp.version = version; }};
}

void ask_for_markers(Bench& bench) {
    bench.setup.offer.markers = true;
    bench.setup.offer.crc = false;
    bench.connect();
    std::array<u8, 17> request{};
    bench.memory().load(bench.settings_of<StartupSettings>(everest::Command::SendMpa).address, request);
    bench.measured["RDMA_MPA_USE_MARKERS_FLAG"] = request.back() * 256U;
    const Sge buffer = bench.region(1200);
    const std::vector<u8> written(buffer.bytes, 0x5a);
    bench.hear(bench.peer.value().header(RdmapOpcode::Write, buffer.key, buffer.address), written);
    EXPECT_EQ(bench.contents(buffer), written);
}

Cases opening_cases() {
    return {
        {"ActiveOpen",
         {event("SLOW_PATH_COMPLETION_SUCCEEDED", 43),
          {Kind::EventType, "SLOW_PATH_COMPLETION", 3},
          event("ADD_NEW_CONNECTION_SUCCEEDED", 46),
          event("CONNECT_SUCCEEDED", 47),
          event("CONNECT_COMPLETE_SUCCEEDED", 49),
          {Kind::Ramrod, "SEND_MPA", 14},
          event("SEND_MPA_SUCCEEDED", 48),
          event("RECEIVED_MPA_SUCCEEDED", 51),
          {Kind::Ramrod, "UPDATE_ULP", 15},
          event("UPDATE_ULP_SUCCEEDED", 52)},
         [](Bench& bench) { bench.connect(); }},
        {"NobodyListens",
         {event("CONNECT_COMPLETE_FAILED", 50)},
         [](Bench& bench) {
             bench.connections().connect(bench.create_qp(), bench.testbed.verbs(1).connections().address(), 1,
                                         bench.setup.options, bench.setup.offer);
             EXPECT_EQ(bench.connections().wait_for_connection_event(1s).value().cause,
                       Cause::ConnectionReset);
         }},
        version_on_the_wire("ConsortiumVersion", "RDMA_RDMAP_DDP_VERSION_RDMAC", RdmaVersion::Consortium, 0),
        version_on_the_wire("IetfVersion", "RDMA_RDMAP_DDP_VERSION_IETF", RdmaVersion::Ietf, 1),
        {"Markers", {constant("RDMA_MPA_USE_MARKERS_FLAG", 0x8000)}, ask_for_markers}};
}

/// An event whose terminate code has the same name.
std::vector<Fact> ending(const std::string& name, u32 number, u32 code, std::vector<Fact> more = {}) {
    more.insert(more.end(), {event(name, number), term(name, code)});
    return more;
}

Cases ending_cases() {
    return {
        {"GracefulClose",
         ending("LLP_CLOSE_COMPLETE", 0, kNoTerminate, {completion("RDMA_ASYNC_EVENT_INVALID_EVENT", 0xff)}),
         [](Bench& bench) {
             bench.connect();
             bench.post_receive({});
             bench.connections().close(bench.qp);
             EXPECT_EQ(bench.testbed.collect(0, bench.attributes.receive_cq, 1).at(0).status,
                       Status::Flushed);
         }},
        {"PeerTerminates",
         ending("TERMINATE_MESSAGE_RECEIVED", 1, kNoTerminate,
                {{Kind::EventType, "TERMINATE_MESSAGE", 2},
                 constant("RDMA_MAX_TERMINATE_MESSAGE_SIZE", 52),
                 completion("REMOTE_TERMINATION_ERROR", 253)}),
         receive_longest_terminate},
        {"PeerResets", ending("LLP_CONNECTION_RESET", 2, kNoTerminate),
         [](Bench& bench) { bench.connect().reset(); }},
        {"PeerFallsSilent", ending("LLP_CONNECTION_LOST", 3, kNoTerminate),
         [](Bench& bench) {
             bench.setup.options.tcp.retries = 1;
             bench.connect().answers = false;
             bench.post({});
             Testbed::sleep(10s);
         }},
        {"CloseWithReadOutstanding", ending("BAD_CLOSE", 20, kNoTerminate),
         [](Bench& bench) {
             bench.connect();
             bench.post({.opcode = SendOpcode::Read}, {bench.region()});
             bench.connections().close(bench.qp);
         }},
        {"PeerClosesWithReadOutstanding", ending("BAD_LLP_CLOSE", 21, 0x0207),
         [](Bench& bench) {
             ScriptedPeer& peer = bench.connect();
             bench.post({.opcode = SendOpcode::Read}, {bench.region()});
             peer.close();
         }},
        {"UnreadableReassemblyRing", ending("LOCAL_QP_CATASTROPHIC_ERROR", 35, 0x0207), [](Bench& bench) {
             ScriptedPeer& peer = bench.connect();
             bench.memory().unmap(bench.settings_of<OpenSettings>(everest::Command::Connect).reassembly_ring);
             peer.add(peer.header(RdmapOpcode::Write), {});
             peer.send(0, 8);
             peer.send(8, 20);
         }}};
}

}  // namespace

Cases connection_cases() { return joined({opening_cases(), ending_cases()}); }

}  // namespace stormsim::conformance
