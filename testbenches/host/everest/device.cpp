// The control path of the Everest personality: ramrods, and the event queue.

#include "testbenches/host/everest/device.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <set>

#include "models/hsi/everest/bar.h"
#include "models/hsi/qed/bar.h"
#include "testbenches/host/driver_core.h"
#include "testbenches/host/everest/queues.h"

namespace stormsim::everest {
namespace {

Handshake handshake_in(const u8* element) {
    return {{.sequence = TcpSequence{FinalAck::peer_sequence.get(element)},
             .timestamp = FinalAck::timestamp.get(element),
             .window = FinalAck::window.get(element),
             .mss = FinalAck::mss.get(element),
             .window_scale = FinalAck::window_scale.get(element),
             .has_window_scale = FinalAck::has_window_scale.get(element) != 0,
             .has_timestamps = FinalAck::has_timestamps.get(element) != 0,
             .sack_permitted = FinalAck::sack_permitted.get(element) != 0},
            TcpSequence{FinalAck::cookie.get(element)}};
}

class EverestDevice final : public Device {
  public:
    EverestDevice(const DeviceSurroundings& host, const DriverSettings& settings)
        : host_(host),
          ramrods_(host.memory.map(kSlowPathEntries * Ramrod::kBytes)),
          ramrod_data_(host.memory.map(kMostRamrods * kMostSettingsBytes)),
          setup_{.first_event_page = host.memory.map(u64{settings.everest.event_pages} * kEventPageBytes),
                 .status_block = host.memory.map(StatusBlock::kBytes),
                 .event_pages = settings.everest.event_pages,
                 .connections = settings.everest.connections,
                 .mtu = settings.mtu,
                 .forwarding = settings.everest.forwarding},
          seed_lifetime_(settings.everest.seed_lifetime),
          seeds_(settings.seed ^ raw(settings.mac)) {}

    FunctionSettings start() override {
        for (u32 page = 0; page < setup_.event_pages; ++page) {
            const HostAddress next = element_at((page + 1) * kEventsPerPage);
            host_.memory.store(element_at(page * kEventsPerPage + kEndOfPage),
                               {reinterpret_cast<const u8*>(&next), sizeof next});
        }
        host_.platform.write_register(bar::kSelect, 0);
        host_.platform.write_register(qed::bar::kControlRing, raw(ramrods_));
        return {};
    }

    [[nodiscard]] u32 command_slots() const override { return kMostRamrods; }

    void post_command(u32 echo, HostCommand command, u32 object, std::span<const u8> settings) override {
        if (command == HostCommand::OpenRawQueue) {
            terminates_ = CommandQueue::settings_in<RawQueueSettings>(settings).terminates;
        }
        const HostAddress data = ramrod_data_ + echo * kMostSettingsBytes;
        host_.memory.store(data,
                           command == HostCommand::InitFunction ? CommandQueue::bytes_of(setup_) : settings);
        alignas(8) u8 ramrod[Ramrod::kBytes] = {};
        Ramrod::object.set(ramrod, object);
        Ramrod::command.set(ramrod, raw(ramrod_for(command, settings)));
        Ramrod::echo.set(ramrod, echo);
        Ramrod::data.set(ramrod, raw(data));
        host_.memory.store(ramrods_ + posted_ % kSlowPathEntries * Ramrod::kBytes, ramrod);
        host_.platform.write_register(qed::bar::kControlProducer, ++posted_);
    }

    void serve_interrupt() override {
        const u32 producer = StatusBlock::producer.get(host_.memory.view(setup_.status_block).data());
        if (producer == consumed_) {
            return;
        }
        for (; consumed_ != producer; ++consumed_) {
            if (consumed_ % kEventsPerPage != kEndOfPage) {
                take_element(host_.memory.view(element_at(consumed_)).data());
            }
        }
        host_.platform.write_register(qed::bar::kEventConsumer, consumed_);
    }

    [[nodiscard]] RingSizes ring_sizes(const QpAttributes& attributes) const override {
        return ring_sizes_for(attributes);
    }
    std::unique_ptr<WorkQueues> make_queues(u32 qp_index, const QpAttributes& attributes,
                                            const QpSettings& settings) override {
        return std::make_unique<EverestQueues>(host_, qp_index, attributes, settings);
    }
    [[nodiscard]] u32 cqe_bytes() const override { return Cqe::kBytes; }
    std::unique_ptr<CompletionRing> make_cq(CqNumber number, const CqSettings& settings) override {
        return std::make_unique<EverestCq>(host_, number, settings);
    }

    [[nodiscard]] bool answers_syns() const override { return setup_.forwarding == Forwarding::Rdma; }

    /// A seed is made when a SYN needs it, so that an idle listener keeps no timer.
    void answer_syn(const OpenSettings& settings, CommandQueue& commands) override {
        if (const Duration now = host_.platform.now(); !seeded_ || now - *seeded_ >= seed_lifetime_) {
            const u64 seed = seeds_();
            commands.enqueue(seeded_ ? HostCommand::UpdateSeed : HostCommand::InitSeed, 0,
                             {reinterpret_cast<const u8*>(&seed), sizeof seed});
            seeded_ = now;
        }
        const SynAnswer answer{settings.path, settings.tcp, settings.peer};
        commands.enqueue(HostCommand::AnswerSyn, 0, CommandQueue::bytes_of(answer));
    }

  private:
    /// The pages lie in reverse order but for the first, so that a chip must follow their chain.
    [[nodiscard]] HostAddress element_at(u32 count) const {
        const u32 page = (0U - count / kEventsPerPage) % setup_.event_pages;
        return setup_.first_event_page +
               (u64{page} * kEventPageBytes + count % kEventsPerPage * Event::kBytes);
    }

    Command ramrod_for(HostCommand command, std::span<const u8> settings) {
        if (const auto open = CommandQueue::settings_in<OpenSettings>(settings);
            command == HostCommand::OpenStream && open.opening == Opening::Established) {
            return without_mpa_.erase(open.initial_sequence) != 0 ? Command::OpenForDdp : Command::OpenForMpa;
        }
        return static_cast<Command>(std::ranges::find(kCommands, command, &CommandFacts::meaning) -
                                    kCommands);
    }

    void take_element(const u8* element) {
        const EventType type{Event::type.get(element)};
        const Code code{Event::code.get(element)};
        DeviceEvent event{.event = AsyncEvent::QpError,
                          .handle = Event::handle.get(element),
                          .detail = Event::detail.get(element),
                          .vendor_code = raw(code)};
        if (type == EventType::SlowPathCompletion) {
            return host_.sink.command_ended(static_cast<u32>(event.handle),
                                            static_cast<CommandResult>(event.detail));
        }
        if (type == EventType::TerminateMessage) {
            TerminateRecord record{.bytes = lesser<u32>(raw(code), kMostTerminateBytes)};
            std::memcpy(record.words, element + Event::kMessageOffset, record.bytes);
            return host_.memory.store(terminates_ + event.handle % kMostQps * sizeof record,
                                      CommandQueue::bytes_of(record));
        }
        if (code == Code::CqNotification) {
            return host_.sink.cq_notified(event.handle);
        }
        if (code >= Code::SynReceived && code <= Code::FrameForwarded) {
            event.event = AsyncEvent::RawFrame;
            event.detail = static_cast<u16>(event.detail);
            if (code == Code::AckWithMpa || code == Code::AckWithDdp) {
                event.handshake = handshake_in(element);
            }
            if (code == Code::AckWithDdp) {
                without_mpa_.insert(event.handshake.value().initial_sequence);
            }
        } else if (const auto* known = std::ranges::find(kEvents, code, &EventFacts::code);
                   known != std::end(kEvents)) {
            event.event = known->event;
            event.cause = code == Code::ConnectFailed
                              ? cause_of(static_cast<Code>(event.detail), QueueType::None)
                              : known->cause;
        } else {
            event.cause = cause_of(code, QueueType{Event::queue.get(element)});
        }
        host_.sink.event_raised(event);
    }

    DeviceSurroundings host_;
    HostAddress ramrods_;
    HostAddress ramrod_data_;
    FunctionSetup setup_;
    HostAddress terminates_{};
    u32 posted_ = 0;
    u32 consumed_ = 0;
    Duration seed_lifetime_;
    std::optional<Duration> seeded_;
    std::mt19937_64 seeds_;
    std::set<TcpSequence> without_mpa_;  ///< Cookies that came back with a DDP segment
};

}  // namespace

std::unique_ptr<Device> make_device(const DeviceSurroundings& surroundings, const DriverSettings& settings) {
    require(settings.protocol == Protocol::Iwarp, "the everest personality speaks only iWARP");
    return std::make_unique<EverestDevice>(surroundings, settings);
}

}  // namespace stormsim::everest
