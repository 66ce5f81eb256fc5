#include "testbenches/host/verbs_driver.h"

namespace stormsim {

namespace {

u32 checked_cq_size(u32 entries) {
    require(entries >= 1 && entries <= kLargestCq, "a CQ holds from 1 to 2^25 entries");
    return entries;
}

}  // namespace

CqSettings VerbsDriver::map_cq(u32 index, u32 entries) {
    return {.ring = core_.memory.map(u64{entries} * device_->cqe_bytes()),
            .handle = cqs_.handle(index),
            .entries = entries,
            .personality = settings_.personality};
}

void VerbsDriver::watch(Cq& cq, const CqSettings& settings) {
    cq.rings.push_back(settings.ring);
    core_.memory.watch(settings.ring,
                       [this, &cq, handle = settings.handle](u64) { note_written(cq, handle); });
}

CqNumber VerbsDriver::create_cq(u32 entries) {
    const u32 ring_entries = device_->cq_entries(checked_cq_size(entries));
    const u32 index = cqs_.reserve();
    const CqSettings settings = map_cq(index, ring_entries);
    device_->place_cq_shadow(CqNumber{index}, {});
    core_.create(cqs_, hmc::Object::Cq, HostCommand::CreateCq, index, settings);
    watch(cqs_.fill(index, {device_->make_cq(CqNumber{index}, settings)}), settings);
    return CqNumber{index};
}

CqNumber VerbsDriver::create_user_cq(const UserCq& cq) {
    const u32 entries = checked_cq_size(cq.entries);
    const u32 index = cqs_.reserve();
    const CqSettings settings{.ring = cq.ring,
                              .handle = cqs_.handle(index),
                              .entries = entries,
                              .personality = settings_.personality};
    device_->place_cq_shadow(CqNumber{index}, cq.shadow);
    core_.create(cqs_, hmc::Object::Cq, HostCommand::CreateCq, index, settings);
    cqs_.fill(index, {});
    return CqNumber{index};
}

void VerbsDriver::resize_cq(CqNumber number, u32 entries) {
    Cq& cq = cqs_.at(raw(number));
    const CqSettings settings = map_cq(raw(number), device_->cq_entries(checked_cq_size(entries)));
    try {
        device_->resize_cq(number, *cq.queue, settings,
                           [this, &cq] { core_.memory.unmap(take_first(cq.rings)); });
    } catch (const VerbsError&) {
        core_.memory.unmap(settings.ring);
        throw;
    }
    watch(cq, settings);
    note_written(cq, settings.handle);  // The chip may have written the new ring already
}

void VerbsDriver::destroy_cq(CqNumber number) {
    const Cq& cq = cqs_.at(raw(number));
    require(cq.users == 0, "a QP or an XRC SRQ still uses the CQ");
    core_.commands.execute(HostCommand::DestroyCq, raw(number));
    for (const HostAddress ring : cq.rings) {
        core_.memory.unmap(ring);
    }
    cqs_.release(raw(number));
}

u32 VerbsDriver::poll_cq(CqNumber cq, std::span<Completion> completions) {
    const u32 polled = cqs_.at(raw(cq)).queue->poll(completions);
    device_->flush();
    return polled;
}

void VerbsDriver::note_written(Cq& cq, u64 handle) {
    if (!cq.written) {
        cq.written = true;
        written_cqs_.push_back({core_.platform.now() + settings_.poll_latency, handle});
        core_.platform.wake(written_cqs_.back().visible);
    }
}

std::optional<CqNumber> VerbsDriver::wait_for_cqe(Duration timeout) {
    return core_.wait_for(timeout, [this]() -> std::optional<CqNumber> {
        while (!written_cqs_.empty() && written_cqs_.front().visible <= core_.platform.now()) {
            const u64 handle = take_first(written_cqs_).handle;
            if (Cq* const cq = cqs_.find(handle)) {
                cq->written = false;
                return CqNumber{HandleTable<Cq>::index_in(handle)};
            }
        }
        if (!written_cqs_.empty()) {
            core_.platform.wake(written_cqs_.front().visible);
        }
        return std::nullopt;
    });
}

void VerbsDriver::req_notify_cq(CqNumber cq, bool solicited_only) {
    cqs_.at(raw(cq)).queue->arm(solicited_only);
}

void VerbsDriver::cq_notified(u64 handle) {
    if (const Cq* const cq = cqs_.find(handle); cq != nullptr && cq->notified) {
        cq->queue->acknowledge_event();
        cq->notified();
        return;
    }
    notified_cqs_.push_back(handle);
    core_.platform.wake(core_.platform.now());
}

std::optional<CqNumber> VerbsDriver::wait_for_cq_event(Duration timeout) {
    return core_.wait_for(timeout, [this]() -> std::optional<CqNumber> {
        while (!notified_cqs_.empty()) {
            const u64 handle = take_first(notified_cqs_);
            if (Cq* const cq = cqs_.find(handle)) {
                if (cq->queue) {
                    cq->queue->acknowledge_event();
                }
                return CqNumber{HandleTable<Cq>::index_in(handle)};
            }
        }
        return std::nullopt;
    });
}

}  // namespace stormsim
