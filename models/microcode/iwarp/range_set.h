#pragma once

#include "models/microcode/step.h"

namespace stormsim::microcode {

template <u32 Capacity>
void remove_ranges(RangeSet<Capacity>& set, u32 first, u32 count, Step& step) {
    set.count -= count;
    for (u32 index = first; count > 0 && index < set.count; ++index) {
        step.copied(1);
        set.ranges[index] = set.ranges[index + count];
    }
}

/// False, with nothing changed, if the set has no room for it.
template <u32 Capacity>
bool add_range(RangeSet<Capacity>& set, SequenceRange range, Step& step) {
    u32 first = 0;
    for (; first < set.count && precedes(set.ranges[first].end, range.start); ++first) {
        step.copied(1);
    }
    u32 last = first;
    for (; last < set.count && !precedes(range.end, set.ranges[last].start); ++last) {
        step.copied(2);
        range = {earlier(range.start, set.ranges[last].start), later(range.end, set.ranges[last].end)};
    }
    if (last > first) {
        remove_ranges(set, first + 1, last - first - 1, step);
    } else if (set.count == Capacity) {
        return false;
    } else {
        for (u32 index = set.count++; index > first; --index) {
            step.copied(1);
            set.ranges[index] = set.ranges[index - 1];
        }
    }
    set.ranges[first] = range;
    return true;
}

template <u32 Capacity>
void cut_before(RangeSet<Capacity>& set, TcpSequence start, Step& step) {
    u32 gone = 0;
    for (; gone < set.count && !precedes(start, set.ranges[gone].end); ++gone) {
        step.copied(1);
    }
    remove_ranges(set, 0, gone, step);
    if (set.count > 0) {
        set.ranges[0].start = later(set.ranges[0].start, start);
    }
}

/// How much of `range` the set holds.
template <u32 Capacity>
u32 bytes_within(const RangeSet<Capacity>& set, SequenceRange range, Step& step) {
    u32 bytes = 0;
    for (u32 index = 0; index < set.count; ++index) {
        step.copied(2);
        const TcpSequence start = later(range.start, set.ranges[index].start);
        const TcpSequence end = earlier(range.end, set.ranges[index].end);
        bytes += precedes(start, end) ? distance(start, end) : 0;
    }
    return bytes;
}

/// The first part of `range` that the set lacks. It must lack some.
template <u32 Capacity>
SequenceRange first_gap(const RangeSet<Capacity>& set, SequenceRange range, Step& step) {
    for (u32 index = 0; index < set.count; ++index) {
        step.copied(1);
        if (precedes(range.start, set.ranges[index].start)) {
            return {range.start, earlier(range.end, set.ranges[index].start)};
        }
        range.start = later(range.start, set.ranges[index].end);
    }
    return range;
}

}  // namespace stormsim::microcode
