#include "tlm/hmc/hmc.h"

#include <stdexcept>
#include <utility>

#include "tlm/hmc/hmc_mirror.h"

namespace stormsim {
namespace {

void count_lookup(Ratio& miss_rate, bool missed) {
    miss_rate.part += missed ? 1 : 0;
    miss_rate.whole += 1;
}

/// The type must exist.
HmcObjectStatistics& counts_of(hmc::Object type, HmcStatistics& counts) {
    using enum hmc::Object;
    switch (type) {
        case Qp: return counts.hmc_qp;
        case IwarpQp: return counts.hmc_iwarp_qp;
        case Cq: return counts.hmc_cq;
        case Srq: return counts.hmc_srq;
        case Key:
        case WideKey: return counts.hmc_key;
        case PageAddress: return counts.hmc_page_address;
        case SentRequest: return counts.hmc_sent_request;
        case OutboundRead: return counts.hmc_outbound_read;
        case InboundRead: return counts.hmc_inbound_read;
        case QpImage: return counts.hmc_qp_image;
        case HashEntry: return counts.hmc_hash_entry;
        case ArpEntry: return counts.hmc_arp_entry;
        case PortBits: return counts.hmc_port_bits;
        case MulticastGroup: return counts.hmc_multicast_group;
        case AddressVector: return counts.hmc_address_vector;
    }
    throw std::invalid_argument("no such type of object");
}

/// Zero for a type that does not exist.
u32 bytes_of(hmc::Object type, u8 count) {
    return raw(type) < hmc::kObjectTypes ? count * hmc::bytes_of(type) : 0;
}

}  // namespace

bool Hmc::Job::overlaps(const Job& other) const {
    return address < other.address + other.request->data.size() &&
           other.address < address + request->data.size();
}

HmcCommand Hmc::Job::command(HmcOp op) const {
    return {.op = op, .tag = tag, .bytes = static_cast<u16>(request->data.size()), .address = raw(address)};
}

Hmc::Hmc(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric)
    : sc_module(name),
      latency_(config.hmc.latency / config.core.clock),
      memory_(config.hmc.cache_size, config.hmc.descriptor_entries, config.hmc.ways, config.hmc.policy),
      port_(fabric, {Lane::HmcReads, Lane::HmcWrites, Lane::HmcControl},
            [this](Envelope& envelope) { receive(envelope); }),
      clock_("clock", config.core.clock, [this] { return tick(); }) {}

HmcStatistics Hmc::statistics(const ContextHits& context_hits) const {
    HmcStatistics counts = counts_;
    for (u8 type = 0; type < hmc::kObjectTypes; ++type) {
        counts_of(hmc::Object{type}, counts).hits += context_hits[type];
    }
    return counts;
}

void Hmc::receive(Envelope& envelope) {
    Message& message = envelope.message;
    HmcRequest request{.function = message.header.object.function};
    if (is<ReadHmc>(message)) {
        const ReadHmc read = message.body<ReadHmc>();
        request.type = read.type;
        request.index = read.index;
        request.data = {reinterpret_cast<u8*>(message.body<HmcData>().words),
                        std::min(bytes_of(read.type, read.count), kMostHmcReadBytes)};
    } else if (is<WriteHmc>(message)) {
        auto& write = message.body<WriteHmc>();
        request.type = write.type;
        request.index = write.index;
        request.is_write = true;
        // Microcode may give any length. An empty request faults.
        const std::size_t bytes =
            message.header.bytes - sizeof(MessageHeader) - size_with(&WriteHmc::words, 0);
        request.data = {reinterpret_cast<u8*>(write.words), bytes <= sizeof write.words ? bytes : 0};
    } else if (is<StorePages>(message)) {
        auto& store = message.body<StorePages>();
        request.type = hmc::Object::PageAddress;
        request.index = store.first;
        request.is_write = true;
        request.data = {reinterpret_cast<u8*>(store.pages),
                        store.count <= kMostStoredPages ? store.count * sizeof(u64) : 0};
    } else if (is<StoreHmc>(message)) {
        auto& store = message.body<StoreHmc>();
        request.type = store.type;
        request.index = store.index;
        request.is_write = true;
        const std::size_t bytes = bytes_of(store.type, store.count);
        request.data = {reinterpret_cast<u8*>(store.words), bytes <= sizeof store.words ? bytes : 0};
    } else {
        configure(message);
        port_.recycle(envelope);
        return;
    }
    start(request, &envelope);
}

void Hmc::configure(const Message& message) {
    const FunctionId function = message.header.object.function;
    ++invalidations_;
    if (is<SetSegment>(message)) {
        set_segment(function, message.body<SetSegment>());
    } else if (is<ClearSegments>(message)) {
        for (const u32 segment : std::exchange(valid_segments_[raw(function)], {})) {
            set_segment(function, {.segment = segment});
        }
    } else if (is<SetObjectRange>(message)) {
        const auto& range = message.body<SetObjectRange>();
        if (range.type == hmc::Object::WideKey) {
            has_wide_keys_[raw(function)] = range.count > 0;
        }
        issue(hmc_command(function, range));
    } else if (is<ForgetDescriptor>(message)) {
        const auto& changed = message.body<ForgetDescriptor>();
        restart_walks(function, changed.segment);
        issue(hmc_command(function, changed));
    } else if (is<ForgetObjects>(message)) {
        issue(hmc_command(function, message.body<ForgetObjects>()));
    } else {
        issue(hmc_command(function, message.body<ForgetPageList>()));
    }
}

void Hmc::set_segment(FunctionId function, const SetSegment& setting) {
    if (setting.valid && setting.segment < hmc::kMostSegments) {
        valid_segments_[raw(function)].insert(setting.segment);
    } else {
        valid_segments_[raw(function)].erase(setting.segment);
    }
    restart_walks(function, setting.segment);
    issue(hmc_command(function, setting));
}

void Hmc::restart_walks(FunctionId function, u32 segment) {
    if (segment >= hmc::kMostSegments) {
        return;
    }
    const u64 number = u64{raw(function)} * hmc::kMostSegments + segment;
    for (Job* job : unordered_) {
        job->remapped = job->remapped || raw(job->address) / hmc::kSegmentBytes == number;
    }
}

/// A driver that knows only plain regions keeps only the start of each key's context.
void Hmc::fit_key(HmcRequest& request) const {
    if (request.type == hmc::Object::WideKey && !has_wide_keys_[raw(request.function)]) {
        request.type = hmc::Object::Key;
        std::ranges::fill(request.data.subspan(hmc::bytes_of(request.type)), 0);
        request.data = request.data.first(hmc::bytes_of(request.type));
    }
}

void Hmc::start(HmcRequest& request, Envelope* envelope) {
    ++counts_.requests;
    Job& job = jobs_.take();
    if (jobs_.in_use() > tagged_.size()) {
        job.tag = static_cast<u32>(tagged_.size());
        tagged_.push_back(&job);
    }
    job = {.tag = job.tag,
           .own = request,
           .request = envelope != nullptr ? &job.own : &request,
           .envelope = envelope,
           .received = now()};
    if (!job.is_cached()) {
        note_seal(job);
    }
    if (in_the_loop_) {
        locate(job);
    } else {
        pipeline_.add(now() + latency_, &job);
    }
}

/// A write-back that faults is sealed too, so that the older copy in host memory cannot come back.
void Hmc::note_seal(Job& job) {
    const HmcRequest& request = *job.request;
    if (request.is_write) {
        seals_.set(request.function, request.type, request.index, ContextSeals::digest_of(request.data));
    } else {
        job.seal = seals_.of(request.function, request.type, request.index);
    }
}

/// Zeros are always taken: they are no object, and a driver may give a function fresh pages.
bool Hmc::breaks_seal(const Job& job) {
    const HmcRequest& request = *job.request;
    return !job.is_cached() && !request.is_write && ContextSeals::digest_of(request.data) != job.seal &&
           std::ranges::any_of(request.data, [](u8 byte) { return byte != 0; });
}

void Hmc::issue(const HmcCommand& command, std::span<u8> data, Job* job) {
    if (in_the_loop_) {
        issue_to_rtl(command, data, job);
        return;
    }
    const HmcReply reply = execute(memory_, command, data);
    if (rtl_ != nullptr) {
        mirror(*rtl_, command, data, reply);
        rtl_->settle();
    }
    if (job == nullptr) {
        return;
    }
    if (const auto* location = std::get_if<HmcLocation>(&reply)) {
        admit(*job, *location);
    } else {
        proceed(*job, std::get<HmcAnswer>(reply));
    }
}

void Hmc::locate(Job& job) {
    HmcCommand command = job.command(HmcOp::Locate);
    command.function_id = job.request->function;
    command.object_type = job.request->type;
    command.index = job.request->index;
    issue(command, {}, &job);
}

void Hmc::admit(Job& job, const HmcLocation& location) {
    if (location.found == 0 || raw(job.request->type) >= hmc::kObjectTypes) {
        fault(job);
        return;
    }
    job.address = PrivateAddress{location.address};
    job.earlier_conflicts = static_cast<u32>(
        std::ranges::count_if(unordered_, [&](const Job* other) { return other->overlaps(job); }));
    unordered_.push_back(&job);
    if (job.earlier_conflicts == 0) {
        look_up(job);
    }
}

void Hmc::look_up(Job& job) {
    // A descriptor from a table that has been replaced is of no use, and the walk starts again.
    job.fetching_descriptor = job.fetching_descriptor && !job.remapped;
    job.remapped = false;
    job.invalidations = invalidations_;
    HmcCommand command = job.command(HmcOp::Translate);
    if (job.is_cached() && job.request->is_write) {
        command.op = HmcOp::Write;
    } else if (job.is_cached() && !job.fetching_descriptor) {
        command.op = HmcOp::Read;
    }
    if (job.fetching_descriptor) {
        command.fetched = 1;
        command.descriptor = job.descriptor;
    }
    issue(command, job.request->data, &job);
}

void Hmc::proceed(Job& job, const HmcAnswer& answer) {
    using enum HmcOutcome;
    const HmcRequest& request = *job.request;
    HmcObjectStatistics& of_type = counts_of(request.type, counts_);
    if (!job.fetching_descriptor) {
        if (!request.is_write) {
            ++(answer.outcome == Hit ? of_type.hits : of_type.misses);
        }
        if (job.is_cached_read()) {
            count_lookup(counts_.miss_rate, answer.outcome != Hit);
        }
        if (answer.outcome == Paged || answer.outcome == MissingDescriptor) {
            count_lookup(counts_.descriptor_miss_rate, answer.outcome == MissingDescriptor);
        }
    }
    job.fetching_descriptor = answer.outcome == MissingDescriptor;
    if (answer.outcome == Fault) {
        fault(job);
    } else if (answer.outcome == Hit) {
        finish(job);
    } else if (job.fetching_descriptor) {
        ++counts_.host_reads;
        ++of_type.host_reads;
        job.transfer = {DmaKind::Read,
                        Traffic::Hmc,
                        HostAddress{answer.address},
                        {reinterpret_cast<u8*>(&job.descriptor), sizeof job.descriptor},
                        &job};
        dma.send(job.transfer);
    } else {
        ++(request.is_write ? counts_.host_writes : counts_.host_reads);
        of_type.host_reads += request.is_write ? 0 : 1;
        job.transfer = {request.is_write ? DmaKind::Write : DmaKind::Read,
                        job.is_cached() ? Traffic::Hmc : Traffic::Context, HostAddress{answer.address},
                        request.data, &job};
        dma.send(job.transfer);
        if (request.is_write) {
            unblock_later(job);  // From here on PCIe keeps later reads behind it
        }
    }
}

void Hmc::host_answered(DmaRequest& transfer) {
    Job& job = *static_cast<Job*>(transfer.owner);
    if (!transfer.ok || (!job.fetching_descriptor && breaks_seal(job))) {
        fault(job);
    } else if (job.fetching_descriptor) {
        look_up(job);
    } else {
        // The driver may have rewritten these bytes since they were read.
        if (job.is_cached_read() && job.invalidations == invalidations_) {
            issue(job.command(HmcOp::Fill), job.request->data);
        }
        finish(job);
    }
}

void Hmc::fault(Job& job) {
    ++counts_.faults;
    job.request->ok = false;
    finish(job);
}

void Hmc::unblock_later(Job& job) {
    const auto position = std::ranges::find(unordered_, &job);
    if (position == unordered_.end()) {
        return;
    }
    std::vector<Job*> unblocked;
    for (auto later = unordered_.erase(position); later != unordered_.end(); ++later) {
        if ((*later)->overlaps(job) && --(*later)->earlier_conflicts == 0) {
            unblocked.push_back(*later);
        }
    }
    for (Job* next : unblocked) {
        look_up(*next);
    }
}

void Hmc::finish(Job& job) {
    HmcRequest& request = *job.request;
    if (ActivityProbe* probe = port_.probes().activity) {
        probe->hmc_served({job.received, now()}, request.type, request.index, request.is_write);
    }
    // Taken out first, because whoever is answered may reuse the request's buffer.
    unblock_later(job);
    if (job.envelope == nullptr) {
        contexts.respond(request);
    } else if (Message& message = job.envelope->message; is<StorePages>(message) || is<StoreHmc>(message)) {
        compose<PagesStored>(message, message.header.object) = {.ok = request.ok};
        port_.send(*job.envelope);
    } else if (request.is_write) {
        port_.recycle(*job.envelope);
        port_.release(Lane::HmcWrites);
    } else {
        const u32 bytes = request.ok ? static_cast<u32>(request.data.size()) : 0;
        auto& reply = compose<HmcData>(message, message.header.object, size_with(&HmcData::words, bytes));
        reply.bytes = bytes;
        reply.reserved = 0;
        port_.send(*job.envelope);
    }
    jobs_.give_back(job);
}

}  // namespace stormsim
