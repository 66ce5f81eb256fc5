#pragma once

// The fixture of the tests of keys.

#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <vector>

#include "models/microcode/key_work.h"
#include "models/microcode/protection.h"

namespace stormsim {

inline void PrintTo(Cause cause, std::ostream* out) { *out << name_of(cause); }

namespace microcode {

inline constexpr PdNumber kOwnPd{1};
inline constexpr ObjectId kOwnQp{.index = 3, .type = ObjectType::IwarpQp, .epoch = 7};
inline constexpr VirtualAddress kBase{0x10010};
inline constexpr Access kEveryRight = Access::All | Access::Bind;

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
        nuance = work.nuance;
        return work.cause;
    }

    CommandResult create(const KeySettings& settings) {
        Message command{};
        if (settings.has_source) {
            compose<ShareRegion>(command, {index_of(settings.source), ObjectType::Key}).settings = settings;
        } else {
            compose<CreateKey>(command, {index_of(settings.region.key), ObjectType::Key}).settings = settings;
        }
        const Message said = serve(command);
        return (is<CreateSharer>(said) ? serve(said) : said).body<CommandDone>().result;
    }

    std::map<u32, UstormKey> keys;
    std::vector<u64> page_list{0x5000, 0x3000, 0x9000};
    HostAddress page_list_address{};
    std::map<u32, u64> table;  ///< Of page addresses
    std::vector<std::pair<u32, u32>> forgotten;
    Nuance nuance = Nuance::None;  ///< Of the last change
    bool stores = true;
    ObjectId qp = kOwnQp;
    PdNumber pd = kOwnPd;
    QpRights rights = QpRights::Bind | QpRights::Privileged;

  private:
    void create(Named name, KeyKind kind, bool valid, Access access, PdNumber owner = kOwnPd,
                VirtualAddress address = kBase) {
        EXPECT_EQ(create({.region = {address, 10000, 16 * name, key_of(name), owner, access, 12},
                          .first_offset = 0x10,
                          .page_capacity = 3,
                          .kind = kind,
                          .valid = valid}),
                  CommandResult::Success);
    }

    /// Returns the last thing that the key says.
    Message serve(Message message) {
        const ObjectId key = message.header.object;
        while (true) {
            Outbox outbox{};
            PathTaken path;
            dispatch(StormId::U, message, &keys[key.index], outbox.bytes, &path);
            std::memcpy(&message, outbox.bytes, sizeof message);
            if (is<ForgetPageList>(message)) {
                forgotten.emplace_back(message.body<ForgetPageList>().first,
                                       message.body<ForgetPageList>().count);
                std::memcpy(&message, outbox.bytes + round_up<u32>(message.header.bytes, kBeatBytes),
                            sizeof message);
            }
            if (is<RetireKeys>(message)) {
                compose<KeysRetired>(message, key);
            } else if (is<StorePages>(message)) {
                const StorePages& store = message.body<StorePages>();
                for (u32 page = 0; page < store.count; ++page) {
                    table[store.first + page] = store.pages[page];
                }
                compose<PagesStored>(message, key).ok = stores;
            } else if (is<ReadHost>(message)) {
                const ReadHost read = message.body<ReadHost>();
                HostData& data =
                    compose<HostData>(message, key) = {.bytes = page_list.empty() ? 0 : read.bytes};
                for (u32 word = 0; word < data.bytes / 8; ++word) {
                    data.words[word] = page_list.at((raw(read.address) - raw(page_list_address)) / 8 + word);
                }
            } else {
                return message;
            }
        }
    }
};

}  // namespace microcode
}  // namespace stormsim
