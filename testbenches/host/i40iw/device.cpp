// Bringing a function up, and its interrupt.

#include "testbenches/host/i40iw/device.h"

#include "testbenches/host/i40iw/object_commands.h"
#include "testbenches/host/i40iw/shared_queue.h"
#include "testbenches/host/verbs_driver.h"

namespace stormsim::i40iw {
namespace {

/// A QP's life has at most this many events, unless software asks for more.
constexpr u32 kEventsOfQp = 8;

cqp::ConnectionDefaults defaults_for(const DriverSettings& settings) {
    alignas(8) u8 context[cqp::HostContext::kBytes] = {};
    cqp::write_defaults({.tcp = settings.tcp, .mulpdu = settings.mulpdu}, context);
    return cqp::read_defaults(context);
}

}  // namespace

std::unique_ptr<Device> make_device(const DeviceSurroundings& surroundings, const DriverSettings& settings) {
    require(surroundings.protocol == Protocol::Iwarp, "the i40iw personality has iWARP only");
    return std::make_unique<I40iwDevice>(surroundings, settings);
}

I40iwDevice& device_of(Verbs& verbs) {
    return dynamic_cast<I40iwDevice&>(dynamic_cast<VerbsDriver&>(verbs).core().device);
}

I40iwDevice::I40iwDevice(const DeviceSurroundings& surroundings, const DriverSettings& settings)
    : host_(surroundings),
      registers_(bar::registers_of(host_.platform.function())),
      defaults_(defaults_for(settings)),
      control_(host_.platform, host_.memory,
               {.profile = settings.virtual_functions > 0 ? cqp::Profile::Equal : cqp::Profile::Default,
                .virtual_functions = settings.virtual_functions,
                .defaults = defaults_}),
      port_(host_.platform.function(), host_.memory, control_,
            settings.physical != nullptr ? device_of(*settings.physical).control() : control_),
      qps_(host_, control_, defaults_),
      path_(host_, control_, settings.mtu),
      queue_host_{.host = host_,
                  .user_page = registers_.user_page,
                  .skips_doorbells = settings.i40iw.skip_doorbells,
                  .flush_again = [this](u32 index, bool sends) { qps_.flush_again(index, sends); }},
      cq_shadows_(host_.memory.map(u64{kMostCqs} * kShadowBytes)),
      ceq_(host_.memory, kMostCqs + 1),
      aeq_(host_.memory, kEventsOfQp * kMostQps + kMostCqs + kMostSrqs) {}

void I40iwDevice::prepare(PrivateSpace& private_memory) {
    port_.back_static_objects(private_memory);

    const u32 entries = cq_ring_entries(cqp::kMostCommands);
    const CqSettings settings{.ring = host_.memory.map(u64{entries} * Cqe::kBytes), .entries = entries};
    control_cq_.emplace(queue_host_, cqp::kControlCq, settings.ring, entries, cq_shadow(0));
    control_.use_cq([this] { reap_commands(); });
    control_.require(cq_command(cqp::Opcode::CreateCq, cqp::kControlCq, settings, cq_shadow(0)));
    control_.require(ControlWqe(cqp::Opcode::CreateCeq)
                         .with(cqp::CeqCommand::ring, ceq_.base())
                         .with(cqp::CeqCommand::entries, ceq_.entries()));
    control_.use_interrupts();
    control_cq_->arm(false);
    path_.create();
    control_.require(ControlWqe(cqp::Opcode::CreateAeq)
                         .with(cqp::AeqCommand::ring, aeq_.base())
                         .with(cqp::AeqCommand::entries, aeq_.entries()));
    port_.add_address();
}

void I40iwDevice::reap_commands() {
    while (const u8* const cqe = control_cq_->front()) {
        alignas(8) u8 copy[Cqe::kBytes];
        std::copy_n(cqe, sizeof copy, copy);
        control_cq_->pop();
        control_.take(copy);
    }
}

void I40iwDevice::flush() {
    control_.flush();
    path_.flush();
}

void I40iwDevice::flush_late_posts(QpNumber qp, bool sends, bool receives) {
    for (const bool of_sends : {true, false}) {
        // Otherwise the first flush is still to come, and covers them.
        if ((of_sends ? sends : receives) && qps_.is_flushed(index_of(qp))) {
            qps_.flush_again(index_of(qp), of_sends);
        }
    }
    flush();
}

void I40iwDevice::serve_interrupt() {
    u32 events = 0;
    for (; const auto aeqe = aeq_.take(); ++events) {
        take_event(aeqe->bytes);
    }
    if (events > 0) {
        host_.platform.write_word(registers_.events_returned, events);
    }
    while (const auto ceqe = ceq_.take()) {
        serve_cq(Ceqe::cq_handle.get(ceqe->bytes));
    }
}

void I40iwDevice::serve_cq(u64 handle) {
    const auto number = static_cast<u32>(handle);
    host_.platform.write_word(registers_.cq_ack, number);
    if (number >= kOwnIds) {
        host_.sink.cq_notified(handle);
    } else if (CqNumber{number} == cqp::kControlCq) {
        reap_commands();
        control_cq_->arm(false);
    } else {
        path_.serve(number);
    }
}

void I40iwDevice::take_event(const u8* aeqe) {
    if (watcher_ && watcher_(aeqe)) {
        return;
    }
    const EventRow meaning = decode_event(EventCode{static_cast<u16>(Aeqe::code.get(aeqe))},
                                          EventSource{static_cast<u8>(Aeqe::source.get(aeqe))});
    const bool of_srq = meaning.event == AsyncEvent::SrqLimit || meaning.event == AsyncEvent::SrqError;
    const bool of_cq = meaning.event == AsyncEvent::CqOverflow || meaning.event == AsyncEvent::CqError;
    const bool of_device =
        meaning.event == AsyncEvent::DeviceError || (!of_srq && Aeqe::number.get(aeqe) < kOwnIds);
    if (!of_device && (of_srq || of_cq)) {
        host_.sink.event_raised({.event = meaning.event,
                                 .handle = Aeqe::handle.get(aeqe),
                                 .cause = meaning.cause,
                                 .vendor_code = raw(meaning.code)});
    } else if (!of_device) {
        qps_.take(aeqe, meaning);
    }
    // After a lost event, a connection might never be ended.
    if (of_device || Aeqe::overflow.get(aeqe) != 0) {
        host_.sink.event_raised({.event = AsyncEvent::DeviceError,
                                 .cause = Cause::DeviceCatastrophic,
                                 .vendor_code = raw(meaning.code)});
    }
}

u64 I40iwDevice::page_bytes_for(u64 host_page_bytes) const {
    return u64{1} << (host_page_bytes >> kHugePageLog2 != 0 ? kHugePageLog2 : kSmallestPageLog2);
}

RingSizes I40iwDevice::ring_sizes(const QpAttributes& attributes) const { return ring_sizes_for(attributes); }

std::unique_ptr<WorkQueues> I40iwDevice::make_queues(u32 qp_index, const QpAttributes& attributes,
                                                     const QpSettings& settings) {
    if (attributes.user) {
        return std::make_unique<ProviderQueues>(host_.memory, settings.send_ring);
    }
    return std::make_unique<I40iwWorkQueues>(queue_host_, qp_index, attributes, settings,
                                             qps_.shadow_of(qp_index));
}

std::unique_ptr<CompletionRing> I40iwDevice::make_cq(CqNumber number, const CqSettings& settings) {
    return std::make_unique<I40iwCq>(queue_host_, number, settings.ring, settings.entries,
                                     cq_shadow(raw(number)));
}

void I40iwDevice::resize_cq(CqNumber number, CompletionRing& queue, const CqSettings& settings,
                            const std::function<void()>& drained) {
    control_.require(cq_command(cqp::Opcode::ModifyCq, number, settings, cq_shadow(raw(number)))
                         .with(cqp::CqCommand::resize, true));
    dynamic_cast<I40iwCq&>(queue).entries().resize(settings.ring, settings.entries, drained);
}

std::unique_ptr<SharedQueue> I40iwDevice::make_srq(SrqNumber number, const SrqAttributes& attributes) {
    require(raw(number) <= cqp::QueueContext::srq.kMask, "a QP's context can name only 255 SRQs");
    return std::make_unique<I40iwSharedQueue>(host_.memory, number, attributes);
}

void I40iwDevice::fit(OffloadSettings& settings) const {
    constexpr u8 kHopLimit = 64;  // Linux's
    const u32 window = settings.tcp.receive_window;
    alignas(8) u8 context[cqp::kQpContextBytes] = {};
    cqp::write_tcp(settings.tcp, defaults_.tcp.keep_alive_interval, context);
    settings.tcp = cqp::read_tcp(context, defaults_.tcp);
    settings.tcp.receive_window = window;
    settings.rdma.mulpdu = defaults_.mulpdu;
    settings.traits.hop_limit = kHopLimit;
    settings.reassembly_bytes = 0;
    settings.exception_qp = HostPath::kIeq;
}

}  // namespace stormsim::i40iw
