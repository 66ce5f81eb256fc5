#include "tlm/storm/storm.h"

#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "models/cache/context_interface.h"
#include "models/context/catalogue.h"

namespace stormsim {
namespace {

std::vector<Lane> lanes_into(StormId storm) {
    std::vector<Lane> lanes;
    for (u8 lane = 0; lane < kLaneCount; ++lane) {
        if (leads_to(Lane{lane}, storm)) {
            lanes.push_back(Lane{lane});
        }
    }
    return lanes;
}

}  // namespace

Storm::Storm(const sc_core::sc_module_name& name, StormId id, const ChipConfig& config, Fabric& fabric,
             KeyPins& pins, std::unique_ptr<StormCore> core)
    : sc_module(name),
      id_(id),
      config_(config.storm),
      context_latency_(config.context_cache.hit_latency / config.core.clock),
      pins_(pins),
      core_(std::move(core)),
      core_ready_(config.storm.cores),
      port_(
          fabric, lanes_into(id), [this](Envelope& envelope) { receive(envelope); }, [this] { advance(); }) {}

void Storm::receive(Envelope& envelope) {
    if (envelope.lane() == Lane::Reply) {
        auto& thread = *static_cast<Thread*>(envelope.thread);
        thread.input = &envelope;
        if (thread.awaited == Lane::Calls) {
            envelope.message.header.object = thread.context.object;
        }
        if (!thread.serves_call()) {
            awaiting_[raw(thread.awaited)].lower(now());
        }
        resume(thread);
    } else {
        inbox_.add(envelope);
    }
    advance();
}

void Storm::suspend(Thread& thread, Wait wait) {
    thread.wait = wait;
    thread.waits_since = now();
    if (PathProbe* probe = port_.probes().path) {
        probe->object_waits(id_, thread.context.object, wait);
    }
}

void Storm::resume(Thread& thread) {
    const Wait wait = std::exchange(thread.wait, Wait::None);
    if (PathProbe* probe = port_.probes().path) {
        probe->object_waits(id_, thread.context.object, Wait::None);
    }
    if (ActivityProbe* probe = port_.probes().activity; probe != nullptr && thread.waits_since < now()) {
        probe->thread_waited({thread.waits_since, now()}, id_, thread.context.object, wait);
    }
    ready_.push(thread);
}

void Storm::advance() {
    pump_([this] {
        while (!finished_.empty()) {
            finish(finished_.pop());
        }
        if (inbox_.lanes() != 0 || full_lane_) {
            admit_messages();
        }
        while (!ready_.empty() && busy_cores_.level() < config_.cores) {
            run(ready_.pop());
        }
    });
}

/// Serves the lanes round robin, until threads, messages or room run out.
void Storm::admit_messages() {
    full_lane_.reset();
    u64 stuck = 0;
    while (true) {
        const bool has_thread = threads_.in_use() - calls_ < std::size_t{config_.cores} * config_.threads;
        const u64 open = inbox_.lanes() & ~stuck & (has_thread ? ~u64{0} : u64{1} << raw(Lane::Calls));
        if (open == 0) {
            break;
        }
        const u32 lane = (next_lane_ + std::countr_zero(std::rotr(open, static_cast<int>(next_lane_)))) % 64;
        if (admit(static_cast<Lane>(lane))) {
            next_lane_ = lane + 1;
        } else {
            stuck |= u64{1} << lane;
        }
    }
    blocked_.set_if(full_lane_.has_value(), now());
}

bool Storm::admit(Lane lane) {
    Envelope* envelope = inbox_.offer(lane);
    if (envelope == nullptr) {
        return false;
    }
    const MessageHeader& header = envelope->message.header;
    const microcode::Handler* handler = microcode::find_handler(id_, header.object.type, header.kind);
    if (handler == nullptr) {
        reject(envelope->message, "has no handler for");
    }
    u32 rooms = 0;
    for (; rooms < microcode::kMostRooms && handler->rooms[rooms].messages > 0; ++rooms) {
        if (const microcode::Room& room = handler->rooms[rooms]; !port_.has_room(room.lane, room.messages)) {
            full_lane_ = room.lane;
            return false;
        }
    }
    Thread& thread = threads_.take();
    thread.object = &inbox_.take(lane);
    thread.input = envelope;
    thread.first_run.reset();
    thread.held = false;
    thread.tag = envelope->tag;
    thread.caller = lane == Lane::Calls ? Caller{envelope->requester, envelope->thread} : Caller{};
    calls_ += thread.serves_call() ? 1 : 0;
    std::ranges::copy(handler->rooms, thread.room_store.begin());
    thread.rooms = std::span(thread.room_store).first(rooms);
    for (const microcode::Room& room : std::span(handler->rooms).first(rooms)) {
        port_.reserve(room.lane, room.messages);
    }
    thread.context = {.object = header.object, .owner = &thread};
    if ((lane == Lane::XstormTurns || lane == Lane::XstormSignals) && port_.probes().path != nullptr) {
        port_.probes().path->turn_began(envelope->message);
    }
    // The cache may respond from within the call, and then the thread has been resumed already.
    thread.wait = Wait::Context;
    thread.waits_since = now();
    if (contexts.send(thread.context)) {
        ready_.push(thread);
    } else if (thread.wait == Wait::Context) {
        suspend(thread, Wait::Context);
    }
    port_.release(lane);
    return true;
}

/// A core spends the hit latency before each activation. RTL in the loop has spent it before the grant, and
/// that counts as far as a core stood free meanwhile.
Duration Storm::overlapped_lookup(Thread& thread) {
    if (!std::exchange(thread.context.lookup_timed, false)) {
        return {};
    }
    const Duration ready = core_ready_[(next_to_end_ + busy_cores_.level()) % config_.cores];
    return context_latency_ - (std::max(ready, now()) - now());
}

void Storm::run(Thread& thread) {
    const Duration time = now();
    const Duration overlapped = overlapped_lookup(thread);
    overlapped_ += overlapped;
    busy_cores_.raise(time);
    if (!thread.first_run) {
        thread.first_run = time - std::min(overlapped, time - thread.waits_since);
        if (!thread.serves_call()) {
            busy_threads_.raise(time);
        }
    }
    Message& input = thread.input->message;
    thread.key_generation = input.header.key_generation = pins_.generation();
    pins_.pin(thread.key_generation);
    const SectionPlace& section = kContextShapes[raw(input.header.object.type)].sections[raw(id_)];
    const ActivationCost cost =
        core_->run({time, input, {thread.context.context + section.offset, section.bytes}, thread.outbox});
    const Duration end = timed_ ? time + context_latency_ - overlapped + cost.cycles / config_.clock : time;
    if (ActivityProbe* probe = port_.probes().activity) {
        probe->handler_ran({time, end}, id_, input.header, cost.cycles);
    }
    port_.recycle(*thread.input);
    thread.cycles = cost.cycles;
    ++counts_.activations;
    counts_.cycles += cost.cycles.count();
    counts_.uncalibrated += cost.calibrated ? 0 : 1;
    running_.add(end, &thread);
}

void Storm::finish(Thread& thread) {
    busy_cores_.lower(now());
    core_ready_[next_to_end_] = now() + context_latency_;
    next_to_end_ = next_to_end_ + 1 == config_.cores ? 0 : next_to_end_ + 1;
    bool holds = false;
    bool replied = false;
    thread.outbox.for_each([&](const Message& message) {
        if (!may_emit(thread, message)) {
            reject(message, "emitted the impossible message");
        }
        const Lane lane = lane_of(message.header.kind);
        if (awaits_reply(lane) || lane == Lane::Reply) {
            if (holds || replied) {
                reject(message, "made a second request in one activation:");
            }
            (lane == Lane::Reply ? replied : holds) = true;
        }
        emit(thread, message);
    });
    if (thread.serves_call() && !holds && !replied) {
        throw std::runtime_error(std::string(name()) + " left a call to " + to_string(thread.context.object) +
                                 " unanswered");
    }
    pins_.unpin(thread.key_generation);
    if (holds) {
        ++counts_.holds;
        thread.held = true;
        refetching_ += is_cold(thread) ? thread.cycles : Cycles{};
    } else {
        retire(thread);
    }
}

bool Storm::may_emit(const Thread& thread, const Message& message) {
    const ObjectId& object = message.header.object;
    if (raw(message.header.kind) >= Messages::kCount || raw(object.type) >= kObjectTypes ||
        object.index >= most_objects(object.type)) {
        return false;
    }
    const Lane lane = lane_of(message.header.kind);
    if (lane == Lane::Calls || is<ReadKey>(message)) {
        return pool_for(thread.context.object.type) != PoolId::Keys;  // It would need two slots of one pool
    }
    return lane != Lane::Reply || thread.serves_call();
}

void Storm::emit(Thread& thread, const Message& message) {
    const Lane lane = lane_of(message.header.kind);
    if (needs_room(lane)) {
        const auto room = std::ranges::find(thread.rooms, lane, &microcode::Room::lane);
        if (room == thread.rooms.end() || room->messages == 0) {
            reject(message, "reserved no room for");
        }
        --room->messages;
    }
    if (awaits_reply(lane)) {
        thread.awaited = lane;
        if (!thread.serves_call()) {
            awaiting_[raw(lane)].raise(now());
        }
        suspend(thread, lane == Lane::HostReads ? Wait::Ring : Wait::Lookup);
    }
    Envelope& envelope = port_.take();
    std::memcpy(&envelope.message, &message, message.header.bytes);
    envelope.requester = lane == Lane::Reply ? thread.caller.port : &port_;
    envelope.thread = lane == Lane::Reply ? thread.caller.thread : &thread;
    envelope.tag = thread.tag;
    port_.send(envelope);
}

void Storm::retire(Thread& thread) {
    const Duration time = now();
    if (thread.serves_call()) {
        --calls_;
    } else {
        busy_threads_.lower(time);
    }
    Inbox::Object& object = *thread.object;
    if (std::exchange(object.window, window_) != window_) {
        object.busy = {};
    }
    object.busy += time - std::max(thread.first_run.value_or(time), window_start_);
    busiest_ = std::max(busiest_, object.busy);

    if (thread.held && is_cold(thread)) {
        thread.context.entry->warm_storms |= static_cast<u8>(1U << raw(id_));
    }
    if (thread.tag != nullptr) {
        const u32 offset = kContextShapes[raw(thread.context.object.type)].sections[raw(id_)].offset;
        port_.probes().path->thread_ended(id_, thread.context.context + offset, *thread.tag);
    }
    inbox_.release(object);
    thread.context.unlock = true;
    contexts.send(thread.context);
    for (const microcode::Room& room : thread.rooms) {
        if (room.messages > 0) {
            port_.release(room.lane, room.messages);
        }
    }
    threads_.give_back(thread);
}

bool Storm::is_cold(const Thread& thread) const {
    const ContextEntry* entry = thread.context.entry;
    return entry != nullptr && (entry->warm_storms & (1U << raw(id_))) == 0;
}

void Storm::reject(const Message& message, const char* fault) const {
    throw std::runtime_error(std::string(name()) + " " + fault + " " + to_string(message));
}

void Storm::start_window() {
    ++window_;
    window_start_ = now();
    busiest_ = {};
}

StormStatistics Storm::statistics() const {
    StormStatistics result = counts_;
    result.utilization = busy_cores_.share(now(), config_.cores);
    result.thread_utilization = busy_threads_.share(now(), u64{config_.cores} * config_.threads);
    result.busiest_object = share_of(busiest_, now());
    const auto waiting_for = [&](Lane lane) {
        return Ratio{awaiting_[raw(lane)].share(now()).part, result.thread_utilization.part};
    };
    result.ring_wait_share = waiting_for(Lane::HostReads);
    result.hmc_wait_share = waiting_for(Lane::HmcReads);
    result.key_wait_share = waiting_for(Lane::KeyRequests);
    result.key_wait_share.part += waiting_for(Lane::Calls).part;
    result.lookup_share = {
        static_cast<double>(counts_.activations) * static_cast<double>(context_latency_.count()),
        result.utilization.part + static_cast<double>(overlapped_.count())};
    result.refetch_share = share_of(refetching_.count(), counts_.cycles);
    result.blocked = blocked_.share(now());
    return result;
}

std::string Storm::waiting() const {
    std::string text;
    if (threads_.in_use() > 0) {
        text = std::to_string(threads_.in_use()) + " threads wait for a context or a reply";
    }
    if (full_lane_) {
        text +=
            (text.empty() ? "" : "; ") + std::string("a message waits for room in ") + name_of(*full_lane_);
    }
    return text;
}

}  // namespace stormsim
