// Translation through page lists of each level, against a plain array of the pages.

#include "models/base/random.h"
#include "models/microcode/testing/key_bench.h"

namespace stormsim::microcode {
namespace {

constexpr u32 kListPages = 1100;
constexpr u32 kListRoot = 1001;
constexpr u32 kListOffset = 0x123;
constexpr VirtualAddress kListAddress{0x7f00'0000'0000U + kListOffset};
constexpr Key kListed = key_of(kFree);

/// Memory of three leaves, the last one short, and a QP's translation.
class ListBench : public KeyBench {
  public:
    ListBench(PageLevels wanted, u8 log2)
        : levels(wanted), page_log2(log2), bytes((u64{kListPages} << log2) - kListOffset - 5) {
        // A contiguous region crosses multiples of 1 GiB and 4 GiB, and needs more than 32 bits of page
        // number.
        const u64 base = (u64{5} << 50U) - (u64{700} << log2);
        for (u32 page = 0; page < kListPages; ++page) {
            pages.push_back(base + (u64{levels == PageLevels::None ? page : page * 7 % kListPages} << log2));
            const u32 leaf = 9003 - 1021 * (page / 512);
            if (levels == PageLevels::Two) {
                table[kListRoot + page / 512] = leaf;
                table[leaf + page % 512] = pages.back();
            } else if (levels == PageLevels::One) {
                table[kListRoot + page] = pages.back();
            }
        }
    }

    [[nodiscard]] KeySettings settings() const {
        KeySettings made{
            .region = {kListAddress, bytes, kListRoot, kListed, kOwnPd, kEveryRight, page_log2, levels},
            .first_offset = kListOffset,
            .page_capacity = kListPages,
            .kind = KeyKind::Region,
            .valid = true};
        if (levels == PageLevels::None) {
            make_contiguous(made.region, HostAddress{pages[0]});
        }
        return made;
    }

    /// Nothing if the access is refused.
    std::vector<Fragment> translate(const Sge& sge, u32 offset, u32 length, Claim claim) {
        Gathering gathering{};
        const MessageHeader header{.object = qp};
        for (;;) {
            Outbox outbox{};
            PathTaken path;
            Step step(header, outbox.bytes, &path);
            const Progress progress = gather(gathering, translation_, &sge, offset, length, claim, step);
            if (progress != Progress::Waiting) {
                return {gathering.fragments, gathering.fragments + gathering.count};
            }
            Message request{};
            std::memcpy(&request, outbox.bytes, sizeof request);
            if (is<ReadKey>(request)) {
                accept(translation_, KeySnapshot{keys[context_index(request.body<ReadKey>().key)].region});
                continue;
            }
            ++list_reads;
            const ReadHmc read = request.body<ReadHmc>();
            HmcData data{.bytes = read.index < 10000 ? 8U * read.count : 0};
            for (u32 word = 0; word < read.count; ++word) {
                data.words[word] = table[read.index + word];
            }
            accept(translation_, data, step);
        }
    }

    /// Messages of several packets through a key whose first byte, `start`, is byte `skipped` of the memory.
    void expect_translated(Key key, VirtualAddress start, u64 skipped, u64 length) {
        constexpr u32 kPacket = 3000;
        constexpr u32 kMessage = 4 * kPacket;
        Random random(1, Random::Stream::Stimulus);
        std::vector<u64> offsets{0, length - kMessage, random.below(length - kMessage)};
        for (const u64 page : {512U, 700U, 1024U}) {
            offsets.push_back((page << page_log2) - skipped - 1 - random.below(kMessage));
        }
        for (const u64 offset : offsets) {
            u64 place = kListOffset + skipped + offset;
            for (u32 done = 0; done < kMessage; done += kPacket) {
                for (const Fragment& fragment : translate({start + offset, kMessage, key}, done, kPacket,
                                                          {kOwnPd, Access::RemoteWrite})) {
                    ASSERT_EQ(raw(fragment.address), host_address(place));
                    place += fragment.bytes;
                    ASSERT_EQ(raw(fragment.address) + fragment.bytes - 1, host_address(place - 1));
                }
            }
            ASSERT_EQ(place, kListOffset + skipped + offset + kMessage);
        }
        EXPECT_TRUE(translate({start + length, 1, key}, 0, 1, {kOwnPd, Access::RemoteWrite}).empty());
    }

    PageLevels levels;
    u8 page_log2;
    u64 bytes;
    std::vector<u64> pages;
    u32 list_reads = 0;

  private:
    [[nodiscard]] u64 host_address(u64 place) const {
        return pages.at(place >> page_log2) + place % (u64{1} << page_log2);
    }

    Translation translation_{};
};

template <class Test>
void for_each_list(Test test) {
    for (const PageLevels levels : {PageLevels::None, PageLevels::One, PageLevels::Two}) {
        for (const u8 page_log2 : {u8{12}, u8{21}}) {
            SCOPED_TRACE(testing::Message() << int{raw(levels)} << " " << int{page_log2});
            ListBench bench(levels, page_log2);
            test(bench);
        }
    }
}

TEST(PageLists, ARegionItsSharerAndItsWindowsReachTheSameBytes) {
    for_each_list([](ListBench& bench) {
        ASSERT_EQ(bench.create(bench.settings()), CommandResult::Success);
        bench.expect_translated(kListed, kListAddress, 0, bench.bytes);
        EXPECT_EQ(bench.list_reads == 0, bench.levels == PageLevels::None);

        for (const bool zero_based : {false, true}) {
            const u64 skipped = (u64{300} << bench.page_log2) + 77;
            const KeyOrder order{.address = kListAddress + skipped,
                                 .bytes = bench.bytes - skipped - 1,
                                 .key = key_of(kWindow, zero_based ? 2 : 3),
                                 .region = kListed,
                                 .access = kRemoteRights,
                                 .zero_based = zero_based};
            ASSERT_EQ(bench.change(KeyAction::Bind, order), Cause::None);
            bench.expect_translated(order.key, zero_based ? VirtualAddress{} : order.address, skipped,
                                    order.bytes);
            ASSERT_EQ(bench.change(KeyAction::Invalidate, order), Cause::None);
        }

        const VirtualAddress elsewhere{0x4000'0000U + kListOffset};
        const Key sharer = key_of(kFree + 1);
        ASSERT_EQ(bench.create({.region = {elsewhere, 0, 0, sharer, kOwnPd, Access::All, 12},
                                .source = kListed,
                                .kind = KeyKind::SharedRegion,
                                .valid = true,
                                .has_source = true}),
                  CommandResult::Success);
        bench.expect_translated(sharer, elsewhere, 0, bench.bytes);
    });
}

TEST(PageLists, AWindowMayStartInALaterLeaf) {
    ListBench bench(PageLevels::Two, 12);
    bench.create(bench.settings());
    const KeyOrder order{.address = kListAddress + 1023 * 4096,
                         .bytes = 8192,
                         .key = key_of(kWindow),
                         .region = kListed,
                         .access = kRemoteRights};
    ASSERT_EQ(bench.change(KeyAction::Bind, order), Cause::None);
    const auto fragments =
        bench.translate({order.address, 4096, order.key}, 0, 4096, {kOwnPd, Access::RemoteRead});
    ASSERT_EQ(fragments.size(), 2);
    EXPECT_EQ(raw(fragments[0].address), bench.pages[1023] + kListOffset);
    EXPECT_EQ(raw(fragments[1].address), bench.pages[1024]);
}

TEST(PageLists, AFastRegistrationTakesAListInPlaceOrCopiesIt) {
    for (const bool copies : {false, true}) {
        for_each_list([&](ListBench& bench) {
            using enum PageSource;
            bench.create({.region = {.key = kListed, .pd = kOwnPd, .access = Access::All, .page_log2 = 12},
                          .page_capacity = kListPages,
                          .kind = KeyKind::Region});
            const bool has_root = bench.levels == PageLevels::Two;
            KeyOrder order{.address = kListAddress,
                           .bytes = bench.bytes,
                           .key = kListed,
                           .first_offset = kListOffset,
                           .access = Access::All,
                           .page_log2 = bench.page_log2,
                           .source = has_root ? TwoLevels : OneLevel,
                           .first_page = kListRoot};
            decltype(bench.forgotten) stale{{has_root ? 0 : kListRoot, has_root ? ~u32{0} : kListPages}};
            if (bench.levels == PageLevels::None) {
                order.source = Contiguous;
                order.page_list = HostAddress{bench.pages[0]};
                stale.clear();
            } else if (copies) {
                order.source = has_root ? CopiedRoot : CopiedList;
                bench.page_list.clear();
                for (u32 entry = 0; entry < (has_root ? 3 : kListPages); ++entry) {
                    bench.page_list.push_back(std::exchange(bench.table[kListRoot + entry], 0));
                }
                stale.resize(has_root ? 1 : 0);
            }
            ASSERT_EQ(bench.change(KeyAction::FastRegister, order), Cause::None);
            EXPECT_EQ(bench.forgotten, stale);
            bench.expect_translated(kListed, kListAddress, 0, bench.bytes);
        });
    }
}

TEST(PageLists, ABadListIsRefusedOrGrantsNothing) {
    ListBench bench(PageLevels::Two, 12);
    KeySettings settings = bench.settings();
    settings.region.page_log2 = 22;
    EXPECT_EQ(bench.create(settings), CommandResult::BadParameter);
    settings.region.levels = PageLevels{3};
    EXPECT_EQ(bench.create(settings), CommandResult::BadParameter);
    make_contiguous(settings.region, HostAddress{kContiguousLimit - 4096});
    EXPECT_EQ(bench.create(settings), CommandResult::BadParameter);

    // Beyond the table, and right but for its high half.
    for (const u64 entry : {u64{20000}, (u64{1} << 32U) + 9003}) {
        ListBench spoiled(PageLevels::Two, 12);
        spoiled.create(spoiled.settings());
        spoiled.table[kListRoot] = entry;
        EXPECT_TRUE(spoiled.translate({kListAddress, 8, kListed}, 0, 8, {kOwnPd, Access::None}).empty());
    }
}

TEST(PageLists, KeyZeroIsPhysicalOnlyForAPrivilegedQpsOwnAccess) {
    ListBench bench(PageLevels::One, 12);
    constexpr Personality kPersonality = Personality::Nes;
    const Claim local{
        .pd = kOwnPd, .needed = Access::LocalWrite, .rights = &bench.rights, .personality = &kPersonality};
    Claim remote = local;
    remote.needed = Access::RemoteWrite;
    const Sge sge{VirtualAddress{0x12'3456'789aU}, 9000, Key{}};
    const auto fragments = bench.translate(sge, 10, 8000, local);
    ASSERT_EQ(fragments.size(), 1);
    EXPECT_EQ(raw(fragments[0].address), 0x12'3456'78a4U);
    EXPECT_EQ(fragments[0].bytes, 8000);
    EXPECT_TRUE(bench.translate(sge, 0, 8, remote).empty());
    EXPECT_TRUE(bench.translate(sge, 0, 8, {kOwnPd, Access::LocalWrite}).empty());
    EXPECT_TRUE(bench.translate({VirtualAddress{~u64{0}}, 2, Key{}}, 0, 2, local).empty());
    EXPECT_EQ(bench.list_reads, 0);

    const Sge longest{sge.address, ~u32{0}, Key{}};
    const auto pieces = bench.translate(longest, 0, longest.bytes, local);
    ASSERT_EQ(pieces.size(), 5);
    EXPECT_EQ(raw(pieces[4].address) + pieces[4].bytes, raw(longest.address) + longest.bytes);
    bench.rights = QpRights::Bind;
    EXPECT_TRUE(bench.translate(sge, 0, 8, local).empty());
}

}  // namespace
}  // namespace stormsim::microcode
