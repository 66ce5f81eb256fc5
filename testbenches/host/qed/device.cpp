#include "testbenches/host/qed/device.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/hsi/qed/bar.h"
#include "testbenches/host/qed/completion_queue.h"

namespace stormsim::qed {

QedDevice::QedDevice(const DeviceSurroundings& surroundings)
    : host_(surroundings),
      ramrods_(host_.memory.map(kControlRingEntries * Ramrod::kBytes)),
      ramrod_data_(host_.memory.map(kControlRingEntries * kMostSettingsBytes)),
      function_{.event_ring = host_.memory.map(kRingEntries * Event::kBytes),
                .notification_ring = host_.memory.map(kRingEntries * sizeof(u64)),
                .status_block = host_.memory.map(StatusBlock::kBytes),
                .event_entries = kRingEntries,
                .notification_entries = kRingEntries} {}

FunctionSettings QedDevice::start() {
    host_.platform.write_register(bar::kControlRing, raw(ramrods_));
    return function_;
}

void QedDevice::post_command(u32 echo, HostCommand command, u32 object, std::span<const u8> settings) {
    const auto* const meaning = std::ranges::find(kRamrods, command, &RamrodMeaning::command);
    write_ramrod(echo, meaning != std::end(kRamrods) ? raw(meaning->ramrod) : u16{0}, object,
                 stage_data(settings));
    ring_ramrods();
}

HostAddress QedDevice::stage_data(std::span<const u8> data) {
    const HostAddress address = ramrod_data_ + ramrods_posted_ % kControlRingEntries * kMostSettingsBytes;
    host_.memory.store(address, data);
    return data.empty() ? HostAddress{} : address;
}

void QedDevice::write_ramrod(u32 echo, u16 command, u32 object, HostAddress data) {
    alignas(8) u8 ramrod[Ramrod::kBytes] = {};
    Ramrod::object.set(ramrod, object);
    Ramrod::command.set(ramrod, command);
    Ramrod::echo.set(ramrod, echo);
    Ramrod::data.set(ramrod, raw(data));
    host_.memory.store(ramrods_ + ramrods_posted_++ % kControlRingEntries * Ramrod::kBytes, ramrod);
}

void QedDevice::serve_interrupt() {
    const DriverMemory& memory = host_.memory;
    alignas(8) u8 status[StatusBlock::kBytes];
    memory.load(function_.status_block, status);
    const bool events = events_consumed_ != StatusBlock::event_producer.get(status);
    for (; events_consumed_ != StatusBlock::event_producer.get(status); ++events_consumed_) {
        take_event(
            memory.view(function_.event_ring + events_consumed_ % kRingEntries * Event::kBytes).data());
    }
    if (StatusBlock::lost.get(status) != 0 && !failed_) {
        throw VerbsError("the chip lost an event because its ring was full");
    }
    const bool notifications = notifications_consumed_ != StatusBlock::notification_producer.get(status);
    for (; notifications_consumed_ != StatusBlock::notification_producer.get(status);
         ++notifications_consumed_) {
        u64 handle = 0;
        memory.load(function_.notification_ring + notifications_consumed_ % kRingEntries * sizeof handle,
                    {reinterpret_cast<u8*>(&handle), sizeof handle});
        host_.sink.cq_notified(handle);
    }

    if (events) {
        host_.platform.write_register(bar::kEventConsumer, events_consumed_);
    }
    if (notifications) {
        host_.platform.write_register(bar::kNotificationConsumer, notifications_consumed_);
    }
}

void QedDevice::take_event(const u8* event) {
    const u8 code = Event::code.get(event);
    if (Event::asynchronous.get(event) == 0) {
        end_ramrod(Event::echo.get(event), CommandResult{code});
        return;
    }
    const auto* const known = std::find(kAsyncCodes + 1, std::end(kAsyncCodes), code);
    if (known == std::end(kAsyncCodes)) {
        throw VerbsError(fmt::format("the chip raised the undefined event {}", code));
    }
    const auto meaning = static_cast<AsyncEvent>(known - kAsyncCodes);
    failed_ = failed_ || meaning == AsyncEvent::DeviceError;
    host_.sink.event_raised({.event = meaning,
                             .handle = Event::handle.get(event),
                             .cause = Cause{Event::cause.get(event)},
                             .detail = Event::detail.get(event),
                             .vendor_code = code});
}

RingSizes QedDevice::ring_sizes(const QpAttributes& attributes) const {
    const u32 sge_bytes = std::clamp(attributes.sges, 1U, kMostPostedSges) * kElementBytes;
    const u32 inline_bytes = round_up(
        lesser(attributes.inline_bytes, most_inline_bytes(host_.protocol, attributes.type)), kElementBytes);
    const u32 header = is_datagram(attributes.type) ? kLongHeaderElements : kSendHeaderElements;
    const u32 send_wqe = header * kElementBytes + std::max(sge_bytes, inline_bytes);
    return {std::max(attributes.send_depth, 1U) * send_wqe,
            std::max(attributes.receive_depth, 1U) * lesser(sge_bytes, kLargestReceiveWqe)};
}

std::unique_ptr<WorkQueues> QedDevice::make_queues(u32 qp_index, const QpAttributes& attributes,
                                                   const QpSettings& settings) {
    return std::make_unique<QueuePair>(
        host_, qp_index,
        HostRing{host_.memory, settings.send_ring, settings.send_ring_bytes, attributes.send_depth},
        HostRing{host_.memory, settings.receive_ring, settings.receive_ring_bytes, attributes.receive_depth},
        attributes.signal_all, attributes.type);
}

u32 QedDevice::cqe_bytes() const { return Cqe::kBytes; }

std::unique_ptr<CompletionRing> QedDevice::make_cq(CqNumber number, const CqSettings& settings) {
    return std::make_unique<CompletionQueue>(host_, number, settings.ring, settings.entries);
}

}  // namespace stormsim::qed
