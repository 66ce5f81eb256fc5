#include "tlm/ethernet/link.h"

#include <tlm_utils/simple_target_socket.h>

#include "models/base/random.h"
#include "models/wire/pfc.h"
#include "tlm/kernel/base_initiator.h"

namespace stormsim {

class Link::Direction : public sc_core::sc_module {
  public:
    tlm_utils::simple_target_socket<Direction> in{"in"};
    tlm::tlm_initiator_socket<> out{"out"};

    Direction(const sc_core::sc_module_name& name, Link& link, u32 from_end, const LinkConfig& config,
              u64 seed)
        : sc_module(name),
          link_(link),
          from_end_(from_end),
          config_(config),
          random_(seed, Random::Stream::LinkLoss, from_end),
          disorder_(seed, Random::Stream::LinkDisorder, from_end),
          initiator_("initiator", out, [this](void* frame, bool) {
              frames_.give_back(*static_cast<std::vector<u8>*>(frame));
          }) {
        in.register_nb_transport_fw(this, &Direction::nb_transport);
    }

    void inject(std::span<const u8> bytes) {
        std::vector<u8>& frame = frames_.take();
        frame.assign(bytes.begin(), bytes.end());
        carry(frame, {});
    }

  private:
    tlm::tlm_sync_enum nb_transport(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                    sc_core::sc_time& delay) {
        if (phase != tlm::BEGIN_REQ) {
            return tlm::TLM_ACCEPTED;
        }
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
        std::vector<u8>& frame = frames_.take();
        frame.assign(payload.get_data_ptr(), payload.get_data_ptr() + payload.get_data_length());
        const bool passed = !link_.tap_ || link_.tap_(from_end_, time_of(delay), frame);
        if (random_.fraction() < config_.loss || !passed) {
            ++link_.dropped_;
            frames_.give_back(frame);
        } else if ((config_.reorder > 0 || config_.duplicate > 0) && !pause_request(frame)) {
            if (disorder_.fraction() < config_.duplicate) {
                hold_or_carry(frames_.take() = frame, time_of(delay) - now());
            }
            hold_or_carry(frame, time_of(delay) - now());
        } else {
            carry(frame, time_of(delay) - now());
        }
        return tlm::TLM_COMPLETED;
    }

    void hold_or_carry(std::vector<u8>& frame, Duration delay) {
        if (disorder_.fraction() < config_.reorder) {
            const Duration wait(1 + static_cast<i64>(disorder_.below(config_.reorder_delay.count())));
            held_.add(now() + delay + wait, &frame);
        } else {
            carry(frame, delay);
        }
    }

    void carry(std::vector<u8>& frame, Duration delay) {
        initiator_.start(tlm::TLM_WRITE_COMMAND, 0, frame, &frame, delay + config_.delay);
    }

    Link& link_;
    u32 from_end_;
    LinkConfig config_;
    Random random_;
    Random disorder_;
    Pool<std::vector<u8>> frames_;
    BaseInitiator initiator_;
    Calendar<std::vector<u8>*> held_{"held", [this](std::vector<u8>* frame) { carry(*frame, {}); }};
};

Link::Link(const sc_core::sc_module_name& name, const LinkConfig& config, u64 seed)
    : sc_module(name),
      directions_{std::make_unique<Direction>("from_0", *this, 0, config, seed),
                  std::make_unique<Direction>("from_1", *this, 1, config, seed)} {}

Link::~Link() = default;

void Link::inject(u32 from_end, std::span<const u8> frame) { directions_.at(from_end)->inject(frame); }

void Link::plug(u32 end, tlm::tlm_initiator_socket<>& transmitter, tlm::tlm_target_socket<>& receiver) {
    transmitter.bind(directions_.at(end)->in);
    directions_.at(1 - end)->out.bind(receiver);
}

}  // namespace stormsim
