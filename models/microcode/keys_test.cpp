// Each refusal of a change of keys, against the checks of draft-hilland-rddp-verbs-00, section 7.

#include "models/microcode/testing/key_bench.h"

namespace stormsim::microcode {
namespace {

struct KeyCase {
    Cause cause;
    void (*spoil)(KeyOrder& order, KeyBench& bench);
    Nuance nuance = Nuance::None;
};

#define SPOIL(...) []([[maybe_unused]] KeyOrder& order, [[maybe_unused]] KeyBench& bench) { __VA_ARGS__; }

constexpr KeyOrder kGoodBind{.address = kBase,
                             .bytes = 10000,
                             .key = key_of(kWindow),
                             .region = key_of(kPlain),
                             .access = kRemoteRights};

/// A refusal leaves every key granting what it did, and every region with the windows that it had.
void expect_causes(KeyAction action, const KeyOrder& good, std::initializer_list<KeyCase> cases) {
    for (const KeyCase& each : cases) {
        SCOPED_TRACE(&each - cases.begin());
        KeyBench bench;
        KeyOrder order = good;
        each.spoil(order, bench);
        std::map<u32, UstormKey> before = bench.keys;
        EXPECT_EQ(bench.change(action, order), each.cause);
        EXPECT_EQ(bench.nuance, each.nuance);
        for (const auto& [index, key] : bench.keys) {
            const auto state = [](const UstormKey& of) {
                return std::tuple(of.region.valid, of.region.bound, of.windows);
            };
            EXPECT_TRUE(each.cause == Cause::None || state(key) == state(before[index])) << index;
        }
    }
}

TEST(Keys, EachFaultOfAFastRegistrationHasItsCause) {
    using enum Cause;
    using enum PageSource;
    expect_causes(KeyAction::FastRegister,
                  {.address = kBase,
                   .bytes = 3 * 4096 - 0x10,
                   .key = key_of(kFast, 9),
                   .pages = 3,
                   .first_offset = 0x10,
                   .access = kEveryRight,
                   .page_log2 = 12},
                  {{None, SPOIL()},
                   {None, SPOIL(order.zero_based = true, order.address = kBase + 1)},
                   {None, SPOIL(order.key = key_of(kLocalFast), order.access = Access::LocalWrite)},
                   {NotPrivileged, SPOIL(bench.rights = QpRights::Bind)},
                   {BadRegionKey, SPOIL(order.key = key_of(kFree)), Nuance::KeyFree},
                   {BadRegionKey, SPOIL(order.key = key_of(kWindow)), Nuance::KeyIsWindow},
                   {BadRegionKey, SPOIL(order.key = key_of(kShared)), Nuance::KeyShared},
                   {BadRegionKey, SPOIL(order.key = key_of(kFast + kMostKeys)), Nuance::KeyIndex},
                   {KeyPd, SPOIL(bench.pd = PdNumber{2})},
                   {KeyNotInvalid, SPOIL(order.key = key_of(kPlain)), Nuance::KeyIsRegion},
                   {BadRights, SPOIL(order.access = Access::RemoteWrite)},
                   {BadRights, SPOIL(order.key = key_of(kLocalFast))},
                   {PageListTooLong, SPOIL(order.pages = 4)},
                   {BadPageSize, SPOIL(order.page_log2 = 11)},
                   {BadBufferSize, SPOIL(order.page_log2 = 31)},
                   {BadFirstOffset, SPOIL(order.first_offset = 4096)},
                   {BadRegionLength, SPOIL(++order.bytes)},
                   {BadRegionLength, SPOIL(order.bytes = ~u64{0})},
                   {BadRegionAddress, SPOIL(order.address = kBase + 1)},
                   {LocalWrap, SPOIL(order.address = VirtualAddress{~u64{0} - 0xfef})},
                   {BadPageAddress, SPOIL(bench.page_list[2] += 0x800)},
                   {BadPageAddress, SPOIL(order.page_log2 = 13)},
                   {BadPageAddress, SPOIL(bench.page_list.clear())},
                   {QpCatastrophic, SPOIL(bench.stores = false)},
                   {BadRegionKey, SPOIL(order.key = Key{}), Nuance::KeyZero},
                   {None, SPOIL(order.source = OneLevel, order.pages = 99)},
                   {PageListTooLong, SPOIL(order.source = OneLevel, ++order.bytes)},
                   {PageListTooLong, SPOIL(order.source = TwoLevels, order.first_page = ~u32{1})},
                   {PageListTooLong, SPOIL(order.source = CopiedList, bench.stores = false)},
                   {BadRegionLength, SPOIL(order.source = OneLevel, order.bytes = u64{1} << 44U)},
                   {BadBufferSize, SPOIL(order.source = TwoLevels, order.page_log2 = 22)},
                   {None, SPOIL(order.source = Contiguous, order.bytes = u64{1} << 44U)},
                   {BadRegionLength, SPOIL(order.source = Contiguous, order.bytes = kContiguousLimit)},
                   {BadPageAddress, SPOIL(order.source = Contiguous, order.page_list = HostAddress{0x800})}});
}

TEST(Keys, EachFaultOfABindHasItsCause) {
    using enum Cause;
    expect_causes(KeyAction::Bind, kGoodBind,
                  {{None, SPOIL()},
                   {None, SPOIL(order.region = key_of(kLocal), order.access = Access::RemoteRead)},
                   {QpCannotBind, SPOIL(bench.rights = QpRights::Privileged)},
                   {BadRegionKey, SPOIL(order.region = key_of(kFree)), Nuance::KeyFree},
                   {BadRegionKey, SPOIL(order.region = key_of(kWindow)), Nuance::ParentIsWindow},
                   {KeyPd, SPOIL(order.region = key_of(kForeign))},
                   {KeyPd, SPOIL(order.key = key_of(kForeignWindow))},
                   {RegionNotValid, SPOIL(order.region = key_of(kFast)), Nuance::KeyInvalid},
                   {RegionTagMismatch, SPOIL(order.region = key_of(kPlain, 2)), Nuance::KeyTag},
                   {RegionCannotBind, SPOIL(order.region = key_of(kShared))},
                   {RegionZeroBased, SPOIL(order.region = key_of(kFromZero))},
                   {WindowRights, SPOIL(order.region = key_of(kLocal))},
                   {WindowRights, SPOIL(order.access = Access::None)},
                   {WindowRights, SPOIL(order.access = Access::All)},
                   {WindowBounds, SPOIL(++order.bytes)},
                   {WindowBounds, SPOIL(order.address = kBase + ~u64{0}, order.bytes = 2)},
                   {LocalWrap, SPOIL(order.bytes = ~u64{0})},
                   {BadWindowKey, SPOIL(order.key = key_of(kFree)), Nuance::KeyFree},
                   {BadWindowKey, SPOIL(order.key = key_of(kPlain)), Nuance::KeyIsRegion},
                   {KeyNotInvalid, SPOIL(bench.change(KeyAction::Bind, order)), Nuance::KeyIsWindow}});
}

TEST(Keys, EachFaultOfAnInvalidationHasItsCause) {
    using enum Cause;
    const auto both = [](Cause local, Cause remote, decltype(KeyCase::spoil) spoil,
                         Nuance nuance = Nuance::None) {
        expect_causes(KeyAction::Invalidate, {.key = key_of(kPlain)}, {{local, spoil, nuance}});
        expect_causes(KeyAction::RemoteInvalidate, {.key = key_of(kPlain)}, {{remote, spoil, nuance}});
    };
    both(None, None, SPOIL());
    both(None, None, SPOIL(order.key = key_of(kFast, 77)));
    both(None, None, SPOIL(bench.change(KeyAction::Bind, kGoodBind), order.key = kGoodBind.key));
    both(None, RemoteInvalidateAccess, SPOIL(order.key = key_of(kLocal)));
    both(None, RemoteInvalidateAccess, SPOIL(order.key = key_of(kLocalFast)));
    both(InvalidateKey, RemoteInvalidateKey, SPOIL(order.key = key_of(kFree)), Nuance::KeyFree);
    both(InvalidateKey, RemoteInvalidateKey, SPOIL(order.key = key_of(kPlain, 2)), Nuance::KeyTag);
    both(InvalidateKey, RemoteInvalidateKey, SPOIL(order.key = key_of(kShared)), Nuance::KeyShared);
    both(InvalidateDenied, RemoteInvalidatePd, SPOIL(order.key = key_of(kForeign)));
    both(InvalidateDenied, RemoteInvalidatePd, SPOIL(order.key = key_of(kForeignWindow)));
    both(InvalidateDenied, RemoteInvalidateBound, SPOIL(bench.change(KeyAction::Bind, kGoodBind)),
         Nuance::KeyHasWindows);
    both(InvalidateDenied, RemoteInvalidateQp,
         SPOIL(bench.change(KeyAction::Bind, kGoodBind), order.key = kGoodBind.key, ++bench.qp.epoch),
         Nuance::KeyOfOtherQp);
}

#undef SPOIL

TEST(Keys, AViolationIsNamedForTheFirstCheckThatFails) {
    KeyBench bench;
    bench.change(KeyAction::Bind, kGoodBind);
    const auto judge = [&](const Sge& sge, Access needed,
                           const ObjectId& qp = kOwnQp) -> std::optional<Violation> {
        Translation translation{
            .region = bench.keys[index_of(sge.key)].region, .key = sge.key, .has_region = true};
        const MessageHeader header{.object = qp};
        Step step(header, nullptr, nullptr);
        if (check(translation, sge, {kOwnPd, needed}, step) == Progress::Done) {
            return std::nullopt;
        }
        return violation(translation, &sge, 1, {kOwnPd, needed}, step);
    };
    EXPECT_EQ(judge({kBase, 10000, key_of(kWindow)}, Access::RemoteRead), std::nullopt);
    EXPECT_EQ(judge({kBase, 1, key_of(kWindow)}, Access::None), Violation::Key);
    EXPECT_EQ(judge({kBase, 1, key_of(kWindow)}, Access::RemoteRead, {.index = 3, .epoch = 7}),
              Violation::Pd);
    EXPECT_EQ(judge({kBase, 1, key_of(kFast)}, Access::None), Violation::Key);
    EXPECT_EQ(judge({kBase, 1, key_of(kPlain, 2)}, Access::None), Violation::Key);
    EXPECT_EQ(judge({kBase, 1, key_of(kForeign)}, Access::None), Violation::Pd);
    EXPECT_EQ(judge({kBase, 1, key_of(kLocal)}, Access::LocalWrite), Violation::Access);
    EXPECT_EQ(judge({kBase, 10001, key_of(kPlain)}, Access::None), Violation::Bounds);
    EXPECT_EQ(judge({VirtualAddress{~u64{0}}, 1, key_of(kPlain)}, Access::None), Violation::Bounds);
    EXPECT_EQ(judge({VirtualAddress{~u64{0}}, 2, key_of(kPlain)}, Access::None), Violation::Wrap);
}

}  // namespace
}  // namespace stormsim::microcode
