#pragma once

#include "models/microcode/step.h"

namespace stormsim::microcode {

template <class Entry, u32 Capacity>
u32 size(const SpillQueue<Entry, Capacity>& queue) {
    return u32{queue.loaded} + queue.spilled;
}

/// Valid if `queue.loaded` is not zero.
template <class Entry, u32 Capacity>
Entry& front(SpillQueue<Entry, Capacity>& queue) {
    return queue.entries[queue.head % Capacity];
}

template <class Entry, u32 Capacity>
void pop(SpillQueue<Entry, Capacity>& queue) {
    ++queue.head;
    --queue.loaded;
}

template <class Entry, u32 Capacity>
void clear(SpillQueue<Entry, Capacity>& queue) {
    queue.ring_head = queue.spilled = queue.loaded = 0;
}

/// `number` wraps round the ring. Needs room for one message in Lane::HmcWrites.
template <class Entry>
void write_entry(const SpillRing& ring, u32 number, const Entry& entry, Step& step) {
    auto& write = step.start<WriteHmc>(size_with(&WriteHmc::words, sizeof(Entry)));
    write.index = ring.first + (number & (ring.entries - 1));
    write.type = Entry::kObject;
    write.reserved[0] = write.reserved[1] = write.reserved[2] = 0;
    *reinterpret_cast<Entry*>(write.words) = entry;
}

template <class Entry>
void read_entry(const SpillRing& ring, u32 number, Step& step) {
    step.send(
        ReadHmc{.index = ring.first + (number & (ring.entries - 1)), .type = Entry::kObject, .count = 1});
}

/// Needs the same room as `write_entry`.
template <class Entry, u32 Capacity>
void push(SpillQueue<Entry, Capacity>& queue, const Entry& entry, Step& step) {
    static_assert(sizeof(Entry) == hmc::bytes_of(Entry::kObject) && hmc::kRingGranule % Capacity == 0 &&
                  sizeof(Entry) * Capacity <= kMostHmcReadBytes);
    if (queue.spilled == 0 && queue.loaded < Capacity) {
        queue.entries[(queue.head + queue.loaded++) % Capacity] = entry;
        return;
    }
    step.took(Branch::Spilled);
    write_entry(queue.ring, queue.ring_head + queue.spilled++, entry, step);
}

/// The entry so far from the oldest, or null if that one is in the ring.
template <class Entry, u32 Capacity>
const Entry* loaded_entry(const SpillQueue<Entry, Capacity>& queue, u32 index) {
    return index < queue.loaded ? &queue.entries[(queue.head + index) % Capacity] : nullptr;
}

/// Asks for one that `loaded_entry` does not have.
template <class Entry, u32 Capacity>
void read_spilled_entry(const SpillQueue<Entry, Capacity>& queue, u32 index, Step& step) {
    read_entry<Entry>(queue.ring, queue.ring_head + index - queue.loaded, step);
}

/// Whether the oldest entry, if there is one, is in the context. If not, the reply goes to `refill`.
template <class Entry, u32 Capacity>
bool load_front(SpillQueue<Entry, Capacity>& queue, Step& step) {
    if (queue.loaded > 0 || queue.spilled == 0) {
        return true;
    }
    // An aligned group crosses neither the ring's end nor a page.
    const u32 count = lesser<u32>(queue.spilled, Capacity - queue.ring_head % Capacity);
    step.send(ReadHmc{.index = queue.ring.first + queue.ring_head,
                      .type = Entry::kObject,
                      .count = static_cast<u8>(count)});
    return false;
}

/// False if the ring has no backing, so that its entries are lost.
template <class Entry, u32 Capacity>
bool refill(SpillQueue<Entry, Capacity>& queue, const HmcData& reply, Step& step) {
    step.took(Branch::Refilled);
    copy_words(queue.entries, reply.words, reply.bytes / 8, step);
    queue.head = 0;
    queue.loaded = static_cast<u16>(reply.bytes / sizeof(Entry));
    queue.spilled = static_cast<u16>(queue.spilled - queue.loaded);
    // Starting over whenever the ring empties keeps it within a few cache lines.
    queue.ring_head = queue.spilled == 0
                          ? 0
                          : static_cast<u16>((queue.ring_head + queue.loaded) & (queue.ring.entries - 1));
    return queue.loaded > 0;
}

}  // namespace stormsim::microcode
