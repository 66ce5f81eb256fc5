#include "testbenches/host/qed/control_path.h"

#include <fmt/core.h>

#include "models/hsi/qed/bar.h"

namespace stormsim::qed {
namespace {

const char* name_of(Command command) {
    switch (command) {
        case Command::InitFunction: return "InitFunction";
        case Command::RegisterRegion: return "RegisterRegion";
        case Command::DeregisterRegion: return "DeregisterRegion";
        case Command::CreateCq: return "CreateCq";
        case Command::DestroyCq: return "DestroyCq";
        case Command::CreateQp: return "CreateQp";
        case Command::ModifyQp: return "ModifyQp";
        case Command::DestroyQp: return "DestroyQp";
    }
    return "an unknown command";
}

const char* reason_for(CommandResult result) {
    switch (result) {
        case CommandResult::UnknownCommand: return "unknown command";
        case CommandResult::BadParameter: return "bad parameter";
        case CommandResult::WrongState: return "wrong state";
        default: return "undefined result";
    }
}

}  // namespace

ControlPath::ControlPath(Platform& platform, SparseMemory& memory)
    : platform_(platform),
      memory_(memory),
      ramrods_(memory.map(kControlRingEntries * Ramrod::kBytes)),
      ramrod_data_(memory.map(kControlRingEntries * kDataBytes)),
      function_{.event_ring = memory.map(kRingEntries * Event::kBytes),
                .notification_ring = memory.map(kRingEntries * sizeof(u64)),
                .status_block = memory.map(StatusBlock::kBytes),
                .event_entries = kRingEntries,
                .notification_entries = kRingEntries} {}

void ControlPath::start() {
    platform_.set_interrupt_handler([this] { serve_interrupt(); });
    platform_.write_register(bar::kControlRing, raw(ramrods_));
    execute(Command::InitFunction, 0, function_);
}

void ControlPath::execute(Command command, u32 object, std::span<const u8> data) {
    while (slots_[ramrods_posted_ % kControlRingEntries].busy) {
        platform_.suspend(kForever);
    }
    const u32 index = ramrods_posted_++ % kControlRingEntries;
    Slot& slot = slots_[index];
    slot = {.busy = true, .command = command, .object = object};

    const HostAddress data_address = ramrod_data_ + index * kDataBytes;
    memory_.store(data_address, data);
    alignas(8) u8 ramrod[Ramrod::kBytes] = {};
    Ramrod::object.set(ramrod, object);
    Ramrod::command.set(ramrod, raw(command));
    Ramrod::echo.set(ramrod, index);
    Ramrod::data.set(ramrod, data.empty() ? 0 : raw(data_address));
    memory_.store(ramrods_ + index * Ramrod::kBytes, ramrod);
    platform_.write_register(bar::kControlProducer, ramrods_posted_);

    while (!slot.result) {
        platform_.suspend(kForever);
    }
    const CommandResult result = slot.result.value_or(CommandResult::Success);
    slot.busy = false;
    platform_.wake(platform_.now());
    if (result != CommandResult::Success) {
        throw VerbsError(fmt::format("the chip refused {} of object {}: {}", name_of(command), object,
                                     reason_for(result)));
    }
}

std::vector<std::string> ControlPath::waiting() const {
    std::vector<std::string> lines;
    for (const Slot& slot : slots_) {
        if (slot.busy) {
            lines.push_back(fmt::format("driver waits for the event that ends {} of object {}",
                                        name_of(slot.command), slot.object));
        }
    }
    return lines;
}

void ControlPath::serve_interrupt() {
    alignas(8) u8 status[StatusBlock::kBytes];
    memory_.load(function_.status_block, status);
    if (StatusBlock::lost.get(status) != 0) {
        throw VerbsError("the chip lost an event or a CQ notification because its ring was full");
    }

    const bool events = events_consumed_ != StatusBlock::event_producer.get(status);
    for (; events_consumed_ != StatusBlock::event_producer.get(status); ++events_consumed_) {
        take_event(
            memory_.view(function_.event_ring + events_consumed_ % kRingEntries * Event::kBytes).data());
    }
    const bool notifications = notifications_consumed_ != StatusBlock::notification_producer.get(status);
    for (; notifications_consumed_ != StatusBlock::notification_producer.get(status);
         ++notifications_consumed_) {
        u64& handle = notified_cqs_.emplace_back();
        memory_.load(function_.notification_ring + notifications_consumed_ % kRingEntries * sizeof handle,
                     {reinterpret_cast<u8*>(&handle), sizeof handle});
    }
    platform_.wake(platform_.now());

    if (events) {
        platform_.write_register(bar::kEventConsumer, events_consumed_);
    }
    if (notifications) {
        platform_.write_register(bar::kNotificationConsumer, notifications_consumed_);
    }
}

void ControlPath::take_event(const u8* event) {
    if (Event::asynchronous.get(event) != 0) {
        async_events_.push_back({AsyncCode{Event::code.get(event)}, Event::handle.get(event)});
        return;
    }
    const u16 echo = Event::echo.get(event);
    if (echo >= slots_.size() || !slots_[echo].busy || slots_[echo].result) {
        throw VerbsError(fmt::format("the chip ended ramrod {}, which was not outstanding", echo));
    }
    slots_[echo].result = CommandResult{Event::code.get(event)};
}

}  // namespace stormsim::qed
