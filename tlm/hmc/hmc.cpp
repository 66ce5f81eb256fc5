#include "tlm/hmc/hmc.h"

namespace stormsim {
namespace {

void count_lookup(Ratio& miss_rate, bool missed) {
    miss_rate.part += missed ? 1 : 0;
    miss_rate.whole += 1;
}

}  // namespace

bool Hmc::Job::overlaps(const Job& other) const {
    return address < other.address + other.request->data.size() &&
           other.address < address + request->data.size();
}

Hmc::Hmc(const sc_core::sc_module_name& name, const ChipConfig& config, Fabric& fabric)
    : sc_module(name),
      latency_(config.hmc.latency / config.core.clock),
      memory_(config.hmc.cache_size, config.hmc.descriptor_entries, config.hmc.ways),
      port_(fabric, {Lane::HmcReads, Lane::HmcWrites, Lane::HmcControl},
            [this](Envelope& envelope) { receive(envelope); }) {}

void Hmc::receive(Envelope& envelope) {
    Message& message = envelope.message;
    HmcRequest request{.function = message.header.object.function};
    if (is<ReadHmc>(message)) {
        const ReadHmc read = message.body<ReadHmc>();
        request.type = read.type;
        request.index = read.index;
        const u32 each = raw(read.type) < hmc::kObjectTypes ? hmc::bytes_of(read.type) : 0;
        request.data = {reinterpret_cast<u8*>(message.body<HmcData>().words),
                        std::min(read.count * each, kMostHmcReadBytes)};
    } else if (is<WriteHmc>(message)) {
        auto& write = message.body<WriteHmc>();
        request.type = write.type;
        request.index = write.index;
        request.is_write = true;
        request.data = {reinterpret_cast<u8*>(write.words),
                        message.header.bytes - sizeof(MessageHeader) - size_with(&WriteHmc::words, 0)};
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
        memory_.set(function, message.body<SetSegment>());
    } else if (is<SetObjectRange>(message)) {
        memory_.set(function, message.body<SetObjectRange>());
    } else {
        memory_.forget(function, message.body<ForgetPageList>());
    }
}

void Hmc::start(HmcRequest& request, Envelope* envelope) {
    ++counts_.requests;
    Job& job = jobs_.take();
    job = {.own = request,
           .request = envelope != nullptr ? &job.own : &request,
           .envelope = envelope,
           .received = now()};
    pipeline_.add(now() + latency_, &job);
}

void Hmc::admit(Job& job) {
    const HmcRequest& request = *job.request;
    const auto address =
        memory_.locate(request.function, request.type, request.index, static_cast<u32>(request.data.size()));
    if (!address) {
        fault(job);
        return;
    }
    job.address = *address;
    job.earlier_conflicts = static_cast<u32>(
        std::ranges::count_if(unordered_, [&](const Job* other) { return other->overlaps(job); }));
    unordered_.push_back(&job);
    if (job.earlier_conflicts == 0) {
        look_up(job);
    }
}

void Hmc::look_up(Job& job) {
    const HmcRequest& request = *job.request;
    if (job.is_cached() && !request.is_write) {
        const bool hit = memory_.read_cached(job.address, request.data);
        count_lookup(counts_.miss_rate, !hit);
        if (hit) {
            finish(job);
            return;
        }
    }
    using Kind = PrivateMemory::Walk::Kind;
    const PrivateMemory::Walk walk = memory_.walk(job.address);
    if (walk.kind == Kind::Fault) {
        fault(job);
        return;
    }
    if (walk.kind != Kind::Direct) {
        count_lookup(counts_.descriptor_miss_rate, walk.kind == Kind::MissingDescriptor);
    }
    if (walk.kind != Kind::MissingDescriptor) {
        move_data(job, walk.address);
        return;
    }
    ++counts_.host_reads;
    job.reading_descriptor = true;
    job.transfer = {DmaKind::Read,
                    Traffic::Hmc,
                    walk.address,
                    {reinterpret_cast<u8*>(&job.descriptor), sizeof job.descriptor},
                    &job};
    dma.send(job.transfer);
}

void Hmc::move_data(Job& job, HostAddress address) {
    const HmcRequest& request = *job.request;
    ++(request.is_write ? counts_.host_writes : counts_.host_reads);
    job.invalidations = invalidations_;
    job.transfer = {request.is_write ? DmaKind::Write : DmaKind::Read,
                    job.is_cached() ? Traffic::Hmc : Traffic::Context, address, request.data, &job};
    dma.send(job.transfer);
    if (request.is_write) {
        if (job.is_cached()) {
            memory_.write_cached(job.address, request.data);
        }
        unblock_later(job);  // From here on PCIe keeps later reads behind it
    }
}

void Hmc::host_answered(DmaRequest& transfer) {
    Job& job = *static_cast<Job*>(transfer.owner);
    if (!transfer.ok) {
        fault(job);
    } else if (job.reading_descriptor) {
        job.reading_descriptor = false;
        if (const auto address = memory_.accept_descriptor(job.address, job.descriptor)) {
            move_data(job, *address);
        } else {
            fault(job);
        }
    } else {
        // The driver may have rewritten these bytes since they were read.
        if (job.is_cached() && !job.request->is_write && job.invalidations == invalidations_) {
            memory_.write_cached(job.address, job.request->data);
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
    } else if (request.is_write) {
        port_.recycle(*job.envelope);
        port_.release(Lane::HmcWrites);
    } else {
        Message& message = job.envelope->message;
        const u32 bytes = request.ok ? static_cast<u32>(request.data.size()) : 0;
        auto& reply = compose<HmcData>(message, message.header.object, size_with(&HmcData::words, bytes));
        reply.bytes = bytes;
        reply.reserved = 0;
        port_.send(*job.envelope);
    }
    jobs_.give_back(job);
}

}  // namespace stormsim
