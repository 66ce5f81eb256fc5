#include "models/microcode/protection.h"

#include "models/microcode/personality.h"

namespace stormsim::microcode {
namespace {

/// The cursor ends with its leaf, so that within one it moves as in a list of one level.
Progress seek_leaf(Translation& translation, bool may_wait, Step& step) {
    step.took(Branch::Refilled);
    const KeyContext& region = translation.region;
    PageCursor& cursor = translation.cursor;
    const u32 place = place_in_leaves(region, cursor.page - region.first_page);
    const u32 root_entry = region.first_page + place / hmc::kLeafPages;
    if (!translation.has_leaf || translation.root_entry != root_entry) {
        lose_place(translation);
        if (may_wait) {
            translation.root_entry = root_entry;
            translation.has_leaf = false;
            step.send(ReadHmc{.index = root_entry, .type = hmc::Object::PageAddress, .count = 1});
        }
        return Progress::Waiting;
    }
    const u32 in_leaf = place % hmc::kLeafPages;
    cursor.page = translation.leaf + in_leaf;
    cursor.left = lesser(cursor.left, ((hmc::kLeafPages - in_leaf) << region.page_log2) - cursor.in_page);
    return Progress::Done;
}

/// Makes up a window that starts at the cursor. No SGE is long enough to leave it.
Progress seek_contiguous(Translation& translation, Step& step) {
    constexpr u32 kPages = (~u32{0} >> kLargestPageLog2) + 2;
    static_assert(kPages <= kWindowPages);
    step.copied(kPages);
    for (u32 page = 0; page < kPages; ++page) {
        translation.pages[page] = HostAddress{u64{translation.cursor.page + page} << kLargestPageLog2};
    }
    translation.window = translation.cursor.page = 0;
    translation.has_pages = true;
    return Progress::Done;
}

/// Checks the SGE that holds `offset`, and puts the cursor there.
Progress seek(Translation& translation, const Sge* sge, u32 offset, Claim claim, Step& step) {
    step.looped();
    u32 in_sge = offset;
    for (; in_sge >= sge->bytes; ++sge) {
        step.copied(1);
        in_sge -= sge->bytes;
    }
    const Progress progress = check(translation, *sge, claim, step);
    if (progress == Progress::Done) {
        const KeyContext& region = translation.region;
        const u64 from_first_page = offset_in_list(region, sge->address + in_sge);
        translation.cursor = {
            .offset = offset,
            .left = sge->bytes - in_sge,
            .page = region.first_page + static_cast<u32>(from_first_page >> region.page_log2),
            .in_page = offset_in_page(from_first_page, region.page_log2)};
        if (levels_of(region) != PageLevels::One) [[unlikely]] {
            return has_leaves(region) ? seek_leaf(translation, claim.may_wait, step)
                                      : seek_contiguous(translation, step);
        }
    }
    return progress;
}

/// Adds the fragment at the cursor, or asks for its page.
Progress add_fragment(Gathering& gathering, Translation& translation, u32 most_bytes, bool may_wait,
                      Step& step) {
    PageCursor& cursor = translation.cursor;
    const u32 window = cursor.page - cursor.page % kWindowPages;
    if (!translation.has_pages || translation.window != window) {
        if (may_wait) {
            translation.window = window;
            translation.has_pages = false;
            step.send(ReadHmc{.index = window, .type = hmc::Object::PageAddress, .count = kWindowPages});
        }
        return Progress::Waiting;
    }
    step.copied(4);
    const u8 page_log2 = translation.region.page_log2;
    const u32 bytes = lesser(lesser(most_bytes, cursor.left), (1U << page_log2) - cursor.in_page);
    gathering.fragments[gathering.count++] = {translation.pages[cursor.page % kWindowPages] + cursor.in_page,
                                              bytes};
    gathering.bytes += bytes;
    const u32 end = cursor.in_page + bytes;
    cursor = {cursor.offset + bytes, cursor.left - bytes, cursor.page + (end >> page_log2),
              end & ((1U << page_log2) - 1)};
    return Progress::Done;
}

void change_key(Translation& translation, Key key, Step& step) {
    translation.key = key;
    translation.generation = step.key_generation();
    translation.has_region = translation.has_pages = translation.has_leaf = false;
    lose_place(translation);
}

bool is_physical(const Claim& claim) {
    return claim.rights != nullptr && !is_remote(claim.needed) && allows(*claim.rights, QpRights::KeyZero) &&
           personality::policy_of(*claim.personality).physical_key;
}

/// The region stands for all host memory. It is not kept, for the next claim may be the peer's.
Progress check_physical(Translation& translation, const Sge& sge, Claim claim, Step& step) {
    step.copied(sizeof(KeyContext) / 8);
    change_key(translation, Key{}, step);
    translation.region = {.bytes = kContiguousLimit, .pd = claim.pd, .access = claim.needed, .valid = true};
    set_start(translation.region, contiguous_from(HostAddress{}));
    return spans(translation.region, sge.address, sge.bytes) ? Progress::Done : Progress::Refused;
}

}  // namespace

Progress check(Translation& translation, const Sge& sge, Claim claim, Step& step) {
    const bool has_key = translation.has_region && translation.key == sge.key &&
                         translation.generation == step.key_generation();
    if (has_key && permits(translation.region, sge, claim.pd, claim.needed, step.object())) {
        return Progress::Done;
    }
    if (sge.key == Key{} && is_physical(claim)) [[unlikely]] {
        return check_physical(translation, sge, claim, step);
    }
    if (has_key) {
        return Progress::Refused;
    }
    if (claim.may_wait) {
        step.took(Branch::AskedForKey);
        // The generation is that of the request: the key may be invalidated before the reply is handled.
        change_key(translation, sge.key, step);
        step.send(ReadKey{sge.key});
    }
    return Progress::Waiting;
}

Progress gather(Gathering& gathering, Translation& translation, const Sge* sges, u32 offset, u32 bytes,
                Claim claim, Step& step) {
    if (translation.generation != step.key_generation()) {
        gathering.count = gathering.bytes = 0;
        lose_place(translation);
    }
    Progress progress = Progress::Done;
    while (gathering.bytes < bytes && gathering.count < kMostFragments && progress == Progress::Done) {
        const u32 position = offset + gathering.bytes;
        if (position == 0 || position != translation.cursor.offset || translation.cursor.left == 0) {
            progress = seek(translation, sges, position, claim, step);
        }
        if (progress == Progress::Done) {
            progress = add_fragment(gathering, translation, bytes - gathering.bytes, claim.may_wait, step);
        }
    }
    if (progress == Progress::Refused || (progress == Progress::Waiting && !claim.may_wait)) {
        step.took(progress == Progress::Refused ? Branch::Refused : Branch::Waiting);
        gathering.count = gathering.bytes = 0;
    }
    return progress;
}

Violation violation(const Translation& translation, const Sge* sges, u32 count, Claim claim, Step& step) {
    const KeyContext& region = translation.region;
    if (!(region.valid || (region.bound && is_remote(claim.needed))) || region.key != translation.key) {
        return Violation::Key;
    }
    if (region.pd != claim.pd || (region.bound && region.owner != window_owner(step.object()))) {
        return Violation::Pd;
    }
    if (!allows(region.access, claim.needed)) {
        return Violation::Access;
    }
    for (const Sge* sge = sges; sge != sges + count; ++sge) {
        if (sge->key == region.key && sge->bytes > 0 && sge->bytes - 1 > ~raw(sge->address)) {
            return Violation::Wrap;
        }
    }
    return Violation::Bounds;
}

void accept(Translation& translation, const KeySnapshot& reply) {
    translation.region = reply.region;
    translation.has_region = true;
}

void accept(Translation& translation, const HmcData& reply, Step& step) {
    if (reply.bytes == sizeof translation.pages) [[likely]] {
        copy_words(translation.pages, reply.words, kWindowPages, step);
        translation.has_pages = true;
    } else if (reply.bytes == sizeof(u64) && reply.words[0] < kMostListedPages) {
        step.took(Branch::Refilled);
        translation.leaf = static_cast<u32>(reply.words[0]);
        translation.has_leaf = true;
    } else {
        // A key whose page list has no backing grants nothing.
        translation.region.valid = translation.region.bound = false;
        lose_place(translation);
    }
}

}  // namespace stormsim::microcode
