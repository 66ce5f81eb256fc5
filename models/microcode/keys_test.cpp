// Each refusal of a change of keys, against the checks of draft-hilland-rddp-verbs-00, section 7.

#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <vector>

#include "models/microcode/key_work.h"
#include "models/microcode/protection.h"

namespace stormsim {

void PrintTo(Cause cause, std::ostream* out) { *out << name_of(cause); }

namespace microcode {
namespace {

constexpr PdNumber kOwnPd{1};
constexpr ObjectId kOwnQp{.index = 3, .type = ObjectType::IwarpQp, .epoch = 7};
constexpr VirtualAddress kBase{0x10010};
constexpr Access kEveryRight = Access::All | Access::Bind;

/// One for each state that a key can be in.
enum Named : u32 {
    kPlain = 1,
    kForeign,
    kLocal,
    kFromZero,
    kShared,
    kFast,
    kLocalFast,
    kWindow,
    kForeignWindow,
    kFree
};
constexpr Key key_of(u32 name, u8 tag = 1) { return make_key(name, tag); }

/// Ustorm's key handlers, with stand-ins for the blocks that they ask.
class KeyBench {
  public:
    KeyBench() {
        create(kPlain, KeyKind::Region, true, kEveryRight);
        create(kForeign, KeyKind::Region, true, kEveryRight, PdNumber{2});
        create(kLocal, KeyKind::Region, true, Access::Bind);
        create(kFromZero, KeyKind::Region, true, kEveryRight, kOwnPd, VirtualAddress{});
        create(kShared, KeyKind::SharedRegion, true, Access::All);
        create(kFast, KeyKind::Region, false, Access::All);
        create(kLocalFast, KeyKind::Region, false, Access::LocalWrite);
        create(kWindow, KeyKind::Window, false, Access::None);
        create(kForeignWindow, KeyKind::Window, false, Access::None, PdNumber{2});
    }

    Cause change(KeyAction action, const KeyOrder& order) {
        KeyWork work{};
        Outbox outbox{};
        PathTaken path;
        const MessageHeader header{.object = qp};
        Step first(header, outbox.bytes, &path);
        start_key_work(work, order, {pd, rights, action}, first);
        for (bool done = false; !done;) {
            Message call{};
            std::memcpy(&call, outbox.bytes, sizeof call);
            const Message reply = serve(call);
            Step next(header, outbox.bytes, &path);
            done = continue_key_work(work, reply.body<KeyChanged>(), next);
        }
        return work.cause;
    }

    std::map<u32, UstormKey> keys;
    std::vector<u64> page_list{0x5000, 0x3000, 0x9000};
    bool stores = true;
    ObjectId qp = kOwnQp;
    PdNumber pd = kOwnPd;
    QpRights rights = QpRights::Bind | QpRights::Privileged;

  private:
    void create(Named name, KeyKind kind, bool valid, Access access, PdNumber owner = kOwnPd,
                VirtualAddress address = kBase) {
        Message command{};
        compose<CreateKey>(command, {name, ObjectType::Key}).settings = {
            .region = {address, 10000, 16 * name, key_of(name), owner, access, 12},
            .first_offset = 0x10,
            .page_capacity = 3,
            .kind = kind,
            .valid = valid};
        EXPECT_EQ(serve(command).body<CommandDone>().result, CommandResult::Success);
    }

    /// Returns the last thing that the key says.
    Message serve(Message message) {
        const ObjectId key = message.header.object;
        while (true) {
            Outbox outbox{};
            PathTaken path;
            dispatch(StormId::U, message, &keys[key.index], outbox.bytes, &path);
            std::memcpy(&message, outbox.bytes, sizeof message);
            if (is<RetireKeys>(message)) {
                compose<KeysRetired>(message, key);
            } else if (is<StorePages>(message)) {
                compose<PagesStored>(message, key).ok = stores;
            } else if (is<ReadHost>(message)) {
                HostData& data =
                    compose<HostData>(message, key) = {.bytes = static_cast<u32>(8 * page_list.size())};
                std::ranges::copy(page_list, data.words);
            } else {
                return message;
            }
        }
    }
};

struct KeyCase {
    Cause cause;
    void (*spoil)(KeyOrder& order, KeyBench& bench);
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
                   {BadRegionKey, SPOIL(order.key = key_of(kFree))},
                   {BadRegionKey, SPOIL(order.key = key_of(kWindow))},
                   {BadRegionKey, SPOIL(order.key = key_of(kShared))},
                   {BadRegionKey, SPOIL(order.key = key_of(kFast + kMostKeys))},
                   {KeyPd, SPOIL(bench.pd = PdNumber{2})},
                   {KeyNotInvalid, SPOIL(order.key = key_of(kPlain))},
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
                   {QpCatastrophic, SPOIL(bench.stores = false)}});
}

TEST(Keys, EachFaultOfABindHasItsCause) {
    using enum Cause;
    expect_causes(KeyAction::Bind, kGoodBind,
                  {{None, SPOIL()},
                   {None, SPOIL(order.region = key_of(kLocal), order.access = Access::RemoteRead)},
                   {QpCannotBind, SPOIL(bench.rights = QpRights::Privileged)},
                   {BadRegionKey, SPOIL(order.region = key_of(kFree))},
                   {BadRegionKey, SPOIL(order.region = key_of(kWindow))},
                   {KeyPd, SPOIL(order.region = key_of(kForeign))},
                   {KeyPd, SPOIL(order.key = key_of(kForeignWindow))},
                   {RegionNotValid, SPOIL(order.region = key_of(kFast))},
                   {RegionTagMismatch, SPOIL(order.region = key_of(kPlain, 2))},
                   {RegionCannotBind, SPOIL(order.region = key_of(kShared))},
                   {RegionZeroBased, SPOIL(order.region = key_of(kFromZero))},
                   {WindowRights, SPOIL(order.region = key_of(kLocal))},
                   {WindowRights, SPOIL(order.access = Access::None)},
                   {WindowRights, SPOIL(order.access = Access::All)},
                   {WindowBounds, SPOIL(++order.bytes)},
                   {WindowBounds, SPOIL(order.address = kBase + ~u64{0}, order.bytes = 2)},
                   {LocalWrap, SPOIL(order.bytes = ~u64{0})},
                   {BadWindowKey, SPOIL(order.key = key_of(kFree))},
                   {BadWindowKey, SPOIL(order.key = key_of(kPlain))},
                   {KeyNotInvalid, SPOIL(bench.change(KeyAction::Bind, order))}});
}

TEST(Keys, EachFaultOfAnInvalidationHasItsCause) {
    using enum Cause;
    const auto both = [](Cause local, Cause remote, decltype(KeyCase::spoil) spoil) {
        expect_causes(KeyAction::Invalidate, {.key = key_of(kPlain)}, {{local, spoil}});
        expect_causes(KeyAction::RemoteInvalidate, {.key = key_of(kPlain)}, {{remote, spoil}});
    };
    both(None, None, SPOIL());
    both(None, None, SPOIL(order.key = key_of(kFast, 77)));
    both(None, None, SPOIL(bench.change(KeyAction::Bind, kGoodBind), order.key = kGoodBind.key));
    both(None, RemoteInvalidateAccess, SPOIL(order.key = key_of(kLocal)));
    both(None, RemoteInvalidateAccess, SPOIL(order.key = key_of(kLocalFast)));
    both(InvalidateKey, RemoteInvalidateKey, SPOIL(order.key = key_of(kFree)));
    both(InvalidateKey, RemoteInvalidateKey, SPOIL(order.key = key_of(kPlain, 2)));
    both(InvalidateKey, RemoteInvalidateKey, SPOIL(order.key = key_of(kShared)));
    both(InvalidateDenied, RemoteInvalidatePd, SPOIL(order.key = key_of(kForeign)));
    both(InvalidateDenied, RemoteInvalidatePd, SPOIL(order.key = key_of(kForeignWindow)));
    both(InvalidateDenied, RemoteInvalidateBound, SPOIL(bench.change(KeyAction::Bind, kGoodBind)));
    both(InvalidateDenied, RemoteInvalidateQp,
         SPOIL(bench.change(KeyAction::Bind, kGoodBind), order.key = kGoodBind.key, ++bench.qp.epoch));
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
}  // namespace microcode
}  // namespace stormsim
