// Backing private memory: segment descriptors from the PF, and a VF's own page descriptors.

#include "models/microcode/i40iw/control/command.h"

namespace stormsim::microcode::i40iw_control {
namespace {

constexpr u32 kEntryWords = cqp::SegmentEntry::kBytes / 8;
constexpr u32 kDescriptorsAtOnce = kMostBlockBytes / hmc::PageDescriptor::kBytes;

bool is_valid_entry(const u8* entry) {
    using D = hmc::SegmentDescriptor;
    const u8* const descriptor = entry + sizeof(u64);
    return cqp::SegmentEntry::command.get(entry) == cqp::SegmentEntry::kWrite &&
           (D::valid.get(descriptor) == 0 || D::page_count.get(descriptor) == hmc::kPagesPerSegment);
}

}  // namespace

Error update_segments(const Run& run) {
    using C = cqp::SegmentsCommand;
    const u32 further = run[C::buffer_entries];
    if (!may_name(run, run[C::function])) {
        return Error::NotPermitted;
    }
    if (further * cqp::SegmentEntry::kBytes > C::kBufferBytes) {
        return Error::BadParameter;
    }
    if (run.stage() == Stage::Begin && further > 0) {
        return run.read_host(HostAddress{run[C::buffer_line] * C::kBufferBytes},
                             further * cqp::SegmentEntry::kBytes, Stage::Buffer);
    }
    ChangeFunction order{.echo = run.echo(), .change = FunctionChange::SetSegments};
    bool valid = true;
    const auto add = [&](const u8* entry) {
        valid = valid && is_valid_entry(entry);
        copy_words(&order.words[kEntryWords * order.count++], entry, kEntryWords, run.step);
    };
    for (const u32 offset : C::kEntryOffsets) {
        if (offset == 0 ? !run.has(C::skip_first) : cqp::SegmentEntry::valid.get(run.wqe() + offset) != 0) {
            add(run.wqe() + offset);
        }
    }
    for (u32 entry = 0; entry < further; ++entry) {
        add(run.reply_bytes() + entry * cqp::SegmentEntry::kBytes);
    }
    return valid ? order_change(run, run[C::function], order, Stage::Last) : Error::BadParameter;
}

void apply_segments(const ChangeFunction& order, FunctionResources& resources, Step& step) {
    using D = hmc::SegmentDescriptor;
    for (u32 index = 0; index < lesser<u32>(order.count, ChangeFunction::kMostSegments); ++index) {
        const u8* const entry = bytes_in(&order.words[kEntryWords * index]);
        const u8* const descriptor = entry + sizeof(u64);
        const SetSegment setting{.address = HostAddress{D::page_frame.get(descriptor) * hmc::kPageBytes},
                                 .segment = cqp::SegmentEntry::segment.get(entry),
                                 .valid = D::valid.get(descriptor) != 0,
                                 .direct = D::direct.get(descriptor) != 0};
        step.send(setting);
        if (const u32 slot = setting.segment - resources.first_list_segment;
            slot < fpm::kMostVfListSegments) {
            resources.page_tables[slot] = setting.valid && !setting.direct ? setting.address : HostAddress{};
        }
    }
}

// The table is the PF's memory. Each part is read back, so that the HMC cannot fetch what it held before.
Error manage_vf_pages(const Run& run) {
    using C = cqp::VfPagesCommand;
    constexpr u32 kBytes = hmc::PageDescriptor::kBytes;
    const FunctionResources& resources = run.control.resources;
    const u32 slot = run[C::segment] - resources.first_list_segment;
    const u32 count = run[C::count];
    if (run.is_pf() || slot >= fpm::kMostVfListSegments) {
        return Error::NotPermitted;
    }
    if (count == 0 || run[C::first] + count > hmc::kPagesPerSegment || run[C::list] % kBytes != 0) {
        return Error::BadParameter;
    }
    if (resources.page_tables[slot] == HostAddress{}) {
        return Error::NoBacking;
    }
    u16& copied = run.command.copied;
    copied = run.stage() == Stage::Begin ? 0 : copied;
    const u32 first = run[C::first] + copied;
    const u32 part = lesser(count - copied, kDescriptorsAtOnce);
    const HostAddress table = resources.page_tables[slot] + u64{first} * kBytes;
    const HostAddress list{run[C::list]};
    if (run.stage() == Stage::Copy) {
        for (u32 page = first; page < first + part; ++page) {
            run.step.send(ForgetDescriptor{static_cast<u16>(run[C::segment]), static_cast<u16>(page)});
        }
        copied = static_cast<u16>(copied + part);
        if (copied == count) {
            return Error::None;
        }
        run.step.send(ContinueControl{});
        return run.wait(Stage::Probe);
    }
    if (run.has(C::invalidate)) {
        const u64 nothing[kDescriptorsAtOnce] = {};
        run.write_host(table, nothing, part * kBytes);
    } else if (run.stage() == Stage::Begin) {
        return run.read_host(list + u64{count - 1} * kBytes, kBytes, Stage::Probe);
    } else if (run.stage() == Stage::Probe) {
        return run.read_host(list + u64{copied} * kBytes, part * kBytes, Stage::Buffer);
    } else {
        run.write_host(table, run.reply_bytes(), part * kBytes);
    }
    return run.read_host(table, kBytes, Stage::Copy);
}

}  // namespace stormsim::microcode::i40iw_control
