#include "models/microcode/protection.h"

namespace stormsim::microcode {
namespace {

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

}  // namespace

Progress check(Translation& translation, const Sge& sge, Claim claim, Step& step) {
    if (translation.has_region && translation.key == sge.key &&
        translation.generation == step.key_generation()) {
        return permits(translation.region, sge, claim.pd, claim.needed, step.object()) ? Progress::Done
                                                                                       : Progress::Refused;
    }
    if (claim.may_wait) {
        step.took(Branch::AskedForKey);
        // The generation is that of the request: the key may be invalidated before the reply is handled.
        translation.key = sge.key;
        translation.generation = step.key_generation();
        translation.has_region = translation.has_pages = false;
        lose_place(translation);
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
    copy_words(translation.pages, reply.words, reply.bytes / 8, step);
    translation.has_pages = reply.bytes != 0;
    if (!translation.has_pages) {
        // A key whose page list has no backing grants nothing.
        translation.region.valid = translation.region.bound = false;
        lose_place(translation);
    }
}

}  // namespace stormsim::microcode
