#include "models/microcode/qed/completions.h"

#include "models/hsi/qed/ramrods.h"
#include "models/hsi/qed/rings.h"

namespace stormsim::microcode::qed_rings {
namespace {

using qed::Cqe;
using qed::Event;
using qed::StatusBlock;

/// Returns the zeroed bytes to be written.
template <u32 Bytes>
u8* start_write(HostAddress address, Step& step, bool then_interrupt = false) {
    auto& write = step.start<WriteHost>();
    write = {.address = address, .bytes = Bytes, .then_interrupt = then_interrupt};
    return bytes_in(write.words);
}

template <u32 Bytes>
u8* start_entry(const EventRing& ring, Step& step) {
    return start_write<Bytes>(ring.base + u64{ring.producer & (ring.entries - 1)} * Bytes, step);
}

qed::AsyncCode code_of(AsyncEvent event) {
    switch (event) {
        case AsyncEvent::AccessViolation: return qed::AsyncCode::LocalAccess;
        case AsyncEvent::CqOverflow: return qed::AsyncCode::CqOverflow;
        default: return qed::AsyncCode::LocalInvalidRequest;
    }
}

}  // namespace

void write_cqe(const CstormCq& cq, const Completion& completion, Step& step) {
    u8* cqe = start_write<Cqe::kBytes>(cq.ring + u64{cq.slot} * Cqe::kBytes, step);
    Cqe::qp_handle.set(cqe, completion.qp_handle);
    Cqe::toggle.set(cqe, cq.odd_pass ? 0 : 1);
    if (completion.is_receive) {
        step.took(Branch::Receive);
        Cqe::type.set(cqe, raw(qed::CqeType::Responder));
        Cqe::length.set(cqe, completion.bytes);
        Cqe::receive_consumer.set(cqe, completion.finished);
        Cqe::status.set(cqe, qed::status_code(qed::kResponderStatuses, completion.status));
    } else {
        Cqe::type.set(cqe, raw(qed::CqeType::Requester));
        Cqe::send_consumer.set(cqe, completion.finished);
        Cqe::status.set(cqe, qed::status_code(qed::kRequesterStatuses, completion.status));
    }
}

void write_event(const EventRing& ring, const CommandDone& done, Step& step) {
    u8* event = start_entry<Event::kBytes>(ring, step);
    Event::code.set(event, raw(done.result));
    Event::echo.set(event, raw(done.echo));
}

void write_event(const EventRing& ring, const RaiseEvent& raised, Step& step) {
    u8* event = start_entry<Event::kBytes>(ring, step);
    Event::asynchronous.set(event, 1);
    Event::code.set(event, raw(code_of(raised.event)));
    Event::handle.set(event, raised.handle);
}

void write_event(const EventRing& ring, const NotifyCq& notification, Step& step) {
    *reinterpret_cast<u64*>(start_entry<sizeof notification.handle>(ring, step)) = notification.handle;
}

void write_status(const CstormFunction& function, Step& step) {
    u8* status = start_write<StatusBlock::kBytes>(function.status_block, step, true);
    StatusBlock::event_producer.set(status, function.events.producer);
    StatusBlock::notification_producer.set(status, function.notifications.producer);
    StatusBlock::lost.set(status, function.events.lost + function.notifications.lost);
}

}  // namespace stormsim::microcode::qed_rings
