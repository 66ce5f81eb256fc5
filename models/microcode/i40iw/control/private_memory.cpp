// Sizing a function's private memory, and laying it out.

#include "models/hsi/i40iw/events.h"
#include "models/microcode/i40iw/control/command.h"

namespace stormsim::microcode::i40iw_control {
namespace {

constexpr u32 kUnitsPerPage = hmc::kPageBytes / fpm::kBaseUnit;

/// Our objects within one of the driver's types. Those of one type follow each other, each from a new page.
struct Piece {
    fpm::Type type;
    hmc::Object object;
    u16 times = 1;
    u16 per = 1;

    [[nodiscard]] constexpr u32 count_for(u32 committed) const { return committed / per * times; }
};

constexpr Piece kPieces[] = {
    {fpm::Type::Qp, hmc::Object::IwarpQp},
    {fpm::Type::Qp, hmc::Object::QpImage, 2},
    {fpm::Type::Cq, hmc::Object::Cq},
    {fpm::Type::Srq, hmc::Object::Srq},
    {fpm::Type::HashEntry, hmc::Object::HashEntry},
    {fpm::Type::Arp, hmc::Object::ArpEntry},
    {fpm::Type::PortTable, hmc::Object::PortBits, i40iw::PortBits::kCount},
    {fpm::Type::Region, hmc::Object::WideKey},
    {fpm::Type::TransmitFifo, hmc::Object::SentRequest},
    {fpm::Type::TransmitFifo, hmc::Object::OutboundRead, 1, 4},
    {fpm::Type::InboundRead, hmc::Object::InboundRead},
    {fpm::Type::MulticastGroup, hmc::Object::MulticastGroup},
    {fpm::Type::AddressVector, hmc::Object::AddressVector},
    {fpm::Type::PageAddress, hmc::Object::PageAddress},
};

constexpr u32 pages_for(u32 count, u32 bytes_each) {
    return static_cast<u32>(divide_up<u64>(u64{count} * bytes_each, hmc::kPageBytes));
}

constexpr u32 pages_of(fpm::Type type, u32 count) {
    u32 pages = 0;
    for (const Piece& piece : kPieces) {
        pages += piece.type == type ? pages_for(piece.count_for(count), hmc::bytes_of(piece.object)) : 0;
    }
    const u32 declared = pages_for(count, fpm::facts_of(type).bytes);
    return pages > declared ? pages : declared;
}

constexpr bool always_fits() {
    u32 pages = hmc::kPagesPerSegment;
    for (u8 type = 0; type < fpm::kTypes; ++type) {
        pages += pages_of(fpm::Type{type}, fpm::kFacts[type].most);
    }
    return pages <= hmc::kMostSegments * hmc::kPagesPerSegment;
}
static_assert(always_fits());

u32 most_of(const Run& run, fpm::Type type, bool is_vf) {
    if (type == fpm::Type::Qp) {
        return run.is_pf() ? qps_for(run.control, is_vf) : run.control.resources.most_qps;
    }
    const fpm::TypeFacts& facts = fpm::facts_of(type);
    return type == fpm::Type::PageAddress && is_vf
               ? fpm::kMostVfListSegments * static_cast<u32>(hmc::kSegmentBytes) / facts.bytes
               : facts.most;
}

u32 count_in(const u8* buffer, fpm::Type type) {
    return fpm::Grant::count.get(buffer + fpm::commit_offset(type));
}

/// Adds the bases to a commit buffer. False if it asks for too much or too little.
bool lay_out(const Run& run, u8* buffer, bool is_vf) {
    fpm::Grant::count.set(buffer + fpm::commit_offset(fpm::Type::PortTable), 1);
    u32 page = 0;
    for (u8 number = 0; number < fpm::kTypes; ++number) {
        run.step.looped();
        const fpm::Type type{number};
        if (count_in(buffer, type) > most_of(run, type, is_vf)) {
            return false;
        }
        page = type == fpm::Type::PageAddress && is_vf ? round_up(page, hmc::kPagesPerSegment) : page;
        fpm::Grant::base.set(buffer + fpm::commit_offset(type), u64{page} * kUnitsPerPage);
        page += pages_of(type, count_in(buffer, type));
    }
    const u32 qps = count_in(buffer, fpm::Type::Qp);
    return count_in(buffer, fpm::Type::TransmitFifo) >= qps * fpm::kFewestFifoEntries &&
           count_in(buffer, fpm::Type::InboundRead) >= qps * fpm::kFewestInboundReads;
}

Error check_fpm_command(const Run& run) {
    if (!may_name(run, run[cqp::FpmCommand::function])) {
        return Error::NotPermitted;
    }
    return run[cqp::FpmCommand::buffer] % 4 == 0 ? Error::None : Error::BadParameter;
}

Error read_fpm_buffer(const Run& run) {
    const Error error = check_fpm_command(run);
    return error != Error::None
               ? error
               : run.read_host(HostAddress{run[cqp::FpmCommand::buffer]}, fpm::kBufferBytes, Stage::Buffer);
}

}  // namespace

Error query_fpm(const Run& run) {
    if (run.stage() == Stage::Begin) {
        return read_fpm_buffer(run);
    }
    u8* const buffer = run.buffer();
    __builtin_memset(buffer, 0, fpm::kBufferBytes);
    for (u8 number = 0; number < fpm::kTypes; ++number) {
        const fpm::Type type{number};
        if (type == fpm::Type::PortTable) {
            continue;
        }
        const bool is_free_list = type == fpm::Type::TransmitFreeList || type == fpm::Type::InboundFreeList;
        u8* const word = buffer + fpm::query_offset(type);
        fpm::Limit::most.set(word, most_of(run, type, run.has(cqp::FpmCommand::function)));
        fpm::Limit::size_log2.set(
            word, is_free_list ? fpm::kFreeListBlock : cqp::size_code(fpm::facts_of(type).bytes, 1));
    }
    fpm::Query::segments.set(buffer, hmc::kMostSegments);
    fpm::Query::ceqs.set(buffer, i40iw::kMostCeqs);
    fpm::Query::hash_multiplier.set(buffer, fpm::kHashMultiplier);
    fpm::Query::timer_bucket.set(buffer, fpm::kTimerBucket);
    run.write_host(HostAddress{run[cqp::FpmCommand::buffer]}, buffer, fpm::kBufferBytes);
    return Error::None;
}

Error commit_fpm(const Run& run) {
    using C = cqp::FpmCommand;
    if (run.stage() == Stage::Begin) {
        return read_fpm_buffer(run);
    }
    if (run.stage() == Stage::Answer) {
        run.write_host(HostAddress{run[C::buffer]}, run.buffer(), fpm::kBufferBytes);
        return Error::None;
    }
    copy_words(run.buffer(), run.reply_bytes(), fpm::kBufferBytes / 8, run.step);
    if (!lay_out(run, run.buffer(), run.has(C::function))) {
        return Error::BadParameter;
    }
    ChangeFunction order{.echo = run.echo(), .change = FunctionChange::Commit};
    copy_words(order.words, run.buffer(), fpm::kTypes, run.step);
    return order_change(run, run[C::function], order, Stage::Answer);
}

Error check_static_pages(const Run& run) {
    const u32 function = run[cqp::FpmCommand::function];
    if (!may_name(run, function)) {
        return Error::NotPermitted;
    }
    return order_change(run, function, {.echo = run.echo(), .change = FunctionChange::CheckCommitted},
                        Stage::Last);
}

STORMSIM_SHARED_WORK void apply_commit(const u8* buffer, FunctionResources& resources, Step& step) {
    resources = {.objects = resources.objects, .most_qps = resources.most_qps, .committed = true};
    u32 next_page[fpm::kTypes];
    for (u8 number = 0; number < fpm::kTypes; ++number) {
        const fpm::Type type{number};
        resources.counts[number] = count_in(buffer, type);
        next_page[number] = fpm::Grant::base.get(buffer + fpm::commit_offset(type)) / kUnitsPerPage;
    }
    resources.first_list_segment =
        static_cast<u16>(next_page[raw(fpm::Type::PageAddress)] / hmc::kPagesPerSegment);
    for (const Piece& piece : kPieces) {
        const u32 count = piece.count_for(resources.counts[raw(piece.type)]);
        u32& page = next_page[raw(piece.type)];
        step.send(SetObjectRange{.first_page = page, .count = count, .type = piece.object});
        page += pages_for(count, hmc::bytes_of(piece.object));
    }
    step.send(SetSteering{resources.counts[raw(fpm::Type::HashEntry)],
                          resources.counts[raw(fpm::Type::MulticastGroup)]});
}

}  // namespace stormsim::microcode::i40iw_control
