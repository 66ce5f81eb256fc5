#include "models/microcode/protection.h"

namespace stormsim::microcode {
namespace {

/// Adds the fragment that starts at `address`, or asks for its page.
Progress add_fragment(Gathering& gathering, Translation& translation, VirtualAddress address, u32 most_bytes,
                      bool may_wait, Step& step) {
    const KeyContext& region = translation.region;
    const u32 page_bytes = 1U << region.page_log2;
    const u64 from_first_page = raw(address) - (raw(region.address) & ~u64{page_bytes - 1});
    const u32 page = region.first_page + static_cast<u32>(from_first_page >> region.page_log2);
    const u32 window = page - page % kWindowPages;
    if (!translation.has_pages || translation.window != window) {
        if (may_wait) {
            translation.window = window;
            translation.has_pages = false;
            step.send(ReadHmc{.index = window, .type = hmc::Object::PageAddress, .count = kWindowPages});
        }
        return Progress::Waiting;
    }
    const u32 in_page = static_cast<u32>(from_first_page) & (page_bytes - 1);
    const u32 bytes = lesser(most_bytes, page_bytes - in_page);
    gathering.fragments[gathering.count++] = {translation.pages[page % kWindowPages] + in_page, bytes};
    gathering.bytes += bytes;
    return Progress::Done;
}

}  // namespace

Progress check(Translation& translation, const Sge& sge, Claim claim, Step& step) {
    if (translation.has_region && translation.key == sge.key &&
        translation.generation == step.key_generation()) {
        return permits(translation.region, sge, claim.pd, claim.needed) ? Progress::Done : Progress::Refused;
    }
    if (claim.may_wait) {
        // The generation is that of the request: the key may be invalidated before the reply is handled.
        translation.key = sge.key;
        translation.generation = step.key_generation();
        translation.has_region = translation.has_pages = false;
        step.send(ReadKey{sge.key});
    }
    return Progress::Waiting;
}

Progress gather(Gathering& gathering, Translation& translation, const Sge* sges, u32 offset, u32 bytes,
                Claim claim, Step& step) {
    if (translation.generation != step.key_generation()) {
        gathering.count = gathering.bytes = 0;
    }
    u32 in_sge = offset + gathering.bytes;
    const Sge* sge = sges;
    const Sge* checked = nullptr;
    Progress progress = Progress::Done;
    while (gathering.bytes < bytes && progress == Progress::Done) {
        for (; in_sge >= sge->bytes; ++sge) {
            step.copied(1);
            in_sge -= sge->bytes;
        }
        step.looped();
        if (sge != checked) {
            progress = check(translation, *sge, claim, step);
            checked = sge;
        }
        if (progress == Progress::Done) {
            const u32 before = gathering.bytes;
            progress = add_fragment(gathering, translation, sge->address + in_sge,
                                    lesser(bytes - before, sge->bytes - in_sge), claim.may_wait, step);
            in_sge += gathering.bytes - before;
        }
    }
    if (progress == Progress::Refused || (progress == Progress::Waiting && !claim.may_wait)) {
        step.took(progress == Progress::Refused ? Branch::Refused : Branch::Waiting);
        gathering.count = gathering.bytes = 0;
    }
    return progress;
}

void accept(Translation& translation, const KeySnapshot& reply) {
    translation.region = reply.region;
    translation.has_region = true;
}

void accept(Translation& translation, const HmcData& reply, Step& step) {
    copy_words(translation.pages, reply.words, reply.bytes / 8, step);
    translation.has_pages = reply.bytes != 0;
    // A region whose page list has no backing grants nothing.
    translation.region.valid = translation.region.valid && translation.has_pages;
}

}  // namespace stormsim::microcode
