// Binds, fast registrations and invalidations.

#include "testbenches/conformance/cases.h"

namespace stormsim::conformance {
namespace {

using Spoil = std::function<void(Bench&, KeyRequest&)>;

Case spoilt(const std::string& test, KeyRequest (*sound)(Bench&), const Fact& fact, const Spoil& spoil) {
    return {test,
            {fact},
            [=](Bench& bench) {
                KeyRequest request = sound(bench);
                spoil(bench, request);
                connect_and_post(bench, request);
            },
            {},
            false};
}

/// The peer's Write shows that the key works.
Case granting(const std::string& test, KeyRequest (*sound)(Bench&), const Fact& opcode_used) {
    return {test, {opcode_used, succeeded()}, [=](Bench& bench) {
                const KeyRequest request = sound(bench);
                connect_and_post(bench, request);
                const std::vector<u8> written(8, 0x5a);
                bench.hear(bench.peer.value().header(RdmapOpcode::Write, request.key, request.change.address),
                           written);
                EXPECT_EQ(bench.contents({request.change.address, 8}), written);
            }};
}

Cases bind_cases() {
    const auto bind = [](const char* test, const char* name, u32 number, const Spoil& spoil) {
        return spoilt(test, sound_bind, completion(name, number), spoil);
    };
    return {granting("Bind", sound_bind, {Kind::Opcode, "BIND_MEM_WINDOW", 0x88}),
            bind("BindToWindow", "INVALID_REGION_STAG", 66,
                 [](Bench&, KeyRequest& own) { own.change.region = own.key; }),
            bind("BindOfRegion", "INVALID_WINDOW_STAG", 67,
                 [](Bench& bench, KeyRequest& own) { own.key = bench.region().key; }),
            bind("BindOutOfBounds", "BASE_AND_BOUNDS_VIOLATION", 68,
                 [](Bench&, KeyRequest& own) { ++own.change.bytes; }),
            bind("BindWriteToReadOnly", "RIGHTS_ACCESS_VIOLATION", 69,
                 [](Bench& bench, KeyRequest& own) {
                     own.change.region = bench.verbs().register_region(bench.attributes.pd,
                                                                       own.change.address, 64, Access::Bind);
                 }),
            bind("BindToInvalidRegion", "RDMA_COMPLETION_MR_NOT_IN_VALID_STATE", 71,
                 [](Bench& bench, KeyRequest& own) { own.change.region = sound_registration(bench).key; }),
            bind("BindAcrossPds", "INVALID_PD_ID", 72,
                 [](Bench& bench, KeyRequest&) { bench.attributes.pd = bench.verbs().allocate_pd(); }),
            bind("BindToZeroBased", "RDMA_COMPLETION_MR_IS_ZERO_BASED", 233,
                 [](Bench& bench, KeyRequest& own) {
                     own.change.region = bench.verbs().register_shared_region(
                         own.change.region, bench.attributes.pd, {}, Access::All | Access::Bind);
                 }),
            bind("BindWithWrongTag", "RDMA_COMPLETION_STAG_KEY_DOESNT_MATCH", 234,
                 [](Bench&, KeyRequest& own) { own.change.region = Key{raw(own.change.region) ^ 1U}; }),
            bind("BindToUnbindable", "RDMA_COMPLETION_MR_DOESNT_HAVE_BIND_MW_PREEMPTION", 235,
                 [](Bench& bench, KeyRequest& own) { own.change.region = bench.region().key; }),
            bind("BindWithoutRight", "TRYING_TO_BIND_AND_QP_DOESNT_SUPPORT_BIND", 236,
                 [](Bench& bench, KeyRequest&) { bench.attributes.rights = QpRights::None; })};
}

Cases registration_cases() {
    const auto fast = [](const std::string& test, const char* name, u32 number, const Spoil& spoil) {
        return spoilt("Register" + test, sound_registration, completion(name, number), spoil);
    };
    return {
        granting("FastRegister", sound_registration, {Kind::Opcode, "FAST_MEM_REGISTER", 0x89}),
        fast("ValidKey", "STAG_NOT_IN_INVALID_STATE", 70,
             [](Bench& bench, KeyRequest& own) { own.key = bench.region().key; }),
        fast("AddressOffItsOffset", "INVALID_VA", 238,
             [](Bench&, KeyRequest& own) { own.change.address = own.change.address + 1; }),
        fast("TooManyPages", "PHYSICAL_BUFFER_LIST_TOO_LONG", 239,
             [](Bench&, KeyRequest& own) { own.pages.assign(64, HostAddress{own.pages[0]}); }),
        fast("RemoteWriteOnly", "INVALID_ACCESS_RIGHTS", 240,
             [](Bench&, KeyRequest& own) { own.change.access = Access::RemoteWrite; }),
        fast("LongerThanList", "INVALID_FR_LENGTH", 241, [](Bench&, KeyRequest& own) { ++own.change.bytes; }),
        fast("OffsetBeyondPage", "INVALID_FBO", 242,
             [](Bench&, KeyRequest& own) { own.change.first_offset = 4096; }),
        fast("UnalignedPage", "INVALID_PHYSICAL_BUFFER_LIST_ENTRY", 243,
             [](Bench&, KeyRequest& own) { own.pages[0] = own.pages[0] + 8; }),
        fast("HugePages", "INVALID_PHYSICAL_BUFFER_SIZE", 244,
             [](Bench&, KeyRequest& own) { own.change.page_log2 = 31; }),
        fast("TinyPages", "INVALID_PAGE_SIZE", 245,
             [](Bench&, KeyRequest& own) { own.change.page_log2 = 11; }),
        fast("Unprivileged", "QP_NOT_IN_PRIVILEGED_MODE", 246,
             [](Bench& bench, KeyRequest&) { bench.attributes.rights = QpRights::Bind; })};
}

/// `target` connects, and returns the key that the peer is to name.
Case remote_invalidation(const std::string& test, const Fact& code,
                         const std::function<Key(Bench&)>& target) {
    return {"PeerInvalidates" + test,
            {completion("INVALIDATE_STAG_PD_OR_ACCESS_RIGHTS_ERROR", 248), code},
            [=](Bench& bench) {
                const Key key = target(bench);
                bench.post_receive({});
                bench.hear_send(0, RdmapOpcode::SendInvalidate, key);
            },
            {},
            false};
}

auto key_of_bad_sge(std::size_t index) {
    return [=](Bench& bench) {
        bench.connect();
        return bad_sges().at(index).make(bench).key;
    };
}

Cases invalidation_cases() {
    return {{"LocalInvalidate",
             {{Kind::Opcode, "INVAL_LOCAL", 0x8a}, succeeded(), completion("INVALID_STAG", 252)},
             [](Bench& bench) {
                 const Sge source = bench.region();
                 connect_and_post(bench, {SendOpcode::LocalInvalidate, source.key});
                 bench.post({}, {source});
             }},
            remote_invalidation("UnknownKey", term("RQ_INVALIDATE_STAG_INVALID", 0x0100), key_of_bad_sge(0)),
            remote_invalidation("LocalRegion", term("RQ_INVALIDATE_STAG_ACCESS_RIGHTS", 0x0102),
                                key_of_bad_sge(2)),
            remote_invalidation("OtherPd", term("RQ_INVALIDATE_STAG_INVALID_PD_ID", 0x0103, 0x0109),
                                key_of_bad_sge(3)),
            remote_invalidation("WindowOfOtherQp", term("RQ_INVALIDATE_STAG_NOT_BOUND_TO_QP", 0x0103, 0x0109),
                                [](Bench& bench) {
                                    const KeyRequest request = sound_bind(bench);
                                    connect_and_post(bench, request);
                                    bench.connect();
                                    return request.key;
                                }),
            remote_invalidation("RegionWithWindow",
                                term("RQ_INVALIDATE_MR_STAG_HAD_BOUND_MW", 0x0103, 0x0109), [](Bench& bench) {
                                    const KeyRequest request = sound_bind(bench);
                                    connect_and_post(bench, request);
                                    return request.change.region;
                                })};
}

}  // namespace

KeyRequest sound_bind(Bench& bench) {
    const Sge region = bench.region(64, Access::All | Access::Bind);
    return {SendOpcode::BindWindow,
            bench.verbs().allocate_window(bench.attributes.pd),
            {.address = region.address,
             .bytes = region.bytes,
             .access = Access::RemoteWrite,
             .region = region.key}};
}

KeyRequest sound_registration(Bench& bench) {
    const VirtualAddress address = bench.testbed.memory(0).allocate(4096);
    return {SendOpcode::FastRegister,
            bench.verbs().allocate_fast_region(bench.attributes.pd, 1, true),
            {.address = address, .bytes = 4096, .access = Access::All},
            {bench.testbed.memory(0).translate(address)}};
}

void connect_and_post(Bench& bench, KeyRequest request) {
    bench.connect();
    request.change.pages = request.pages;
    bench.post({.opcode = request.opcode, .key = request.key, .change = &request.change});
}

Cases key_cases() { return joined({bind_cases(), registration_cases(), invalidation_cases()}); }

}  // namespace stormsim::conformance
