#pragma once

#include <string>

#include "models/base/meters.h"
#include "models/cache/key_pins.h"
#include "models/microcode/handler.h"
#include "tlm/context_cache/context_request.h"
#include "tlm/kernel/alarm.h"
#include "tlm/kernel/pump.h"
#include "tlm/soc/chip_statistics.h"
#include "tlm/storm/inbox.h"
#include "tlm/storm/storm_core.h"

namespace stormsim {

/// The shell around a storm's cores. A message gets a thread when there is room for its outputs; the thread
/// locks the context and runs on the next free core. If the handler sent a request, the thread keeps its
/// object, its lock and its room, and runs again on the reply. Outputs leave when the handler ends.
///
/// A call runs on its caller's allowance of threads, so it starts even when this storm has none free.
class Storm : public sc_core::sc_module {
  public:
    Initiator<ContextRequest> contexts{"contexts", [this](ContextRequest& request) {
                                           resume(*static_cast<Thread*>(request.owner));
                                           advance();
                                       }};

    Storm(const sc_core::sc_module_name& name, StormId id, const ChipConfig& config, Fabric& fabric,
          KeyPins& pins, std::unique_ptr<StormCore> core);

    /// For loose timing: each handler ends at the instant when it starts.
    void take_no_time() { timed_ = false; }

    void start_window();
    [[nodiscard]] StormStatistics statistics() const;
    [[nodiscard]] std::string waiting() const;

  private:
    /// Where the reply to a call goes.
    struct Caller {
        FabricPort* port = nullptr;
        void* thread = nullptr;
    };

    struct Thread {
        Inbox::Object* object = nullptr;
        Envelope* input = nullptr;
        ContextRequest context;
        std::array<microcode::Room, microcode::kMostRooms> room_store;
        std::span<microcode::Room> rooms;  ///< What is left of its reservation
        u32 key_generation = 0;
        Cycles cycles;  ///< Of its latest activation
        bool held = false;
        Lane awaited{};  ///< Where its latest request went
        std::optional<Duration> first_run;
        Wait wait = Wait::None;
        Duration waits_since{};
        PathTag* tag = nullptr;  ///< Of the message that it began with
        Caller caller;           ///< Its port is null unless the thread serves a call
        Thread* next = nullptr;
        Outbox outbox;

        [[nodiscard]] bool serves_call() const { return caller.port != nullptr; }
    };

    void receive(Envelope& envelope);
    void suspend(Thread& thread, Wait wait);
    void resume(Thread& thread);
    void advance();
    void admit_messages();
    bool admit(Lane lane);
    Duration overlapped_lookup(Thread& thread);
    void run(Thread& thread);
    void finish(Thread& thread);
    void emit(Thread& thread, const Message& message);
    static bool may_emit(const Thread& thread, const Message& message);
    void retire(Thread& thread);
    [[nodiscard]] bool is_cold(const Thread& thread) const;
    [[noreturn]] void reject(const Message& message, const char* fault) const;

    StormId id_;
    StormConfig config_;
    bool timed_ = true;
    Duration context_latency_;
    KeyPins& pins_;
    std::unique_ptr<StormCore> core_;

    /// For the latest activations that ended, oldest first: when their cores can have another context.
    std::vector<Duration> core_ready_;
    u32 next_to_end_ = 0;

    Inbox inbox_;
    Pool<Thread> threads_;
    Fifo<Thread> ready_;
    Fifo<Thread> finished_;
    u32 calls_ = 0;  ///< Of the threads in use
    u32 next_lane_ = 0;
    std::optional<Lane> full_lane_;
    Pump pump_;
    Calendar<Thread*> running_{"running", [this](Thread* thread) {
                                   finished_.push(*thread);
                                   advance();
                               }};
    FabricPort port_;

    StormStatistics counts_;
    Cycles refetching_;
    Duration overlapped_{};  ///< Lookup time for which no core was taken
    LevelMeter busy_cores_;
    LevelMeter busy_threads_;
    LevelMeter blocked_;
    std::array<LevelMeter, kLaneCount> awaiting_;
    u32 window_ = 0;
    Duration window_start_{};
    Duration busiest_{};
};

}  // namespace stormsim
