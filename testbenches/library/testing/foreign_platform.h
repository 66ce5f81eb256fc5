#pragma once

#include <gmock/gmock.h>
#include <sysc/kernel/sc_spawn.h>

#include <cstring>

#include "examples/platform/protocol_checker.h"
#include "stormsim/nic_driver.h"
#include "testbenches/library/testing/foreign_peers.h"

namespace stormsim::foreign {

struct Habits {
    TargetStyle targets = TargetStyle::CompletesEarly;
    InitiatorStyle initiators = InitiatorStyle::CompletesResponse;
    double latency_ns = 0;
};

/// Takes transfers as a target of one style, and passes them on as an initiator of another. Writes are
/// posted. Only a blocking target can pass on a read.
class Relay : public sc_core::sc_module {
  public:
    Initiator initiator;
    Target target;

    Relay(const sc_core::sc_module_name& name, const Habits& habits, std::uint64_t base = 0)
        : sc_module(name),
          initiator("initiator", habits.initiators),
          target("target", habits.targets, nanoseconds(habits.latency_ns), [this, base](Payload& payload) {
              unsigned char* const data = payload.get_data_ptr();
              const Transfer& copy = initiator.add(payload.get_command(), payload.get_address() - base,
                                                   {data, data + payload.get_data_length()});
              if (payload.is_read()) {
                  initiator.await(copy);
                  std::ranges::copy(copy.bytes, data);
              }
              payload.set_response_status(tlm::TLM_OK_RESPONSE);
          }) {}
};

/// A NIC and its driver among foreign peers, with a checker on each of their sockets.
class Computer : public sc_core::sc_module {
  public:
    static constexpr std::uint64_t kBar = 0x1'0000'0000;
    static constexpr std::uint64_t kBuffers = 0x7'0000'0000;
    static constexpr std::uint64_t kBufferBytes = 1 << 20;
    /// What docs/library.md asks for.
    static constexpr std::uint64_t kRoceBytes = 24 << 20;
    static constexpr std::uint64_t kIwarpBytes = 160 << 20;
    static constexpr std::uint64_t kI40iwBytes = 384 << 20;

    /// The buffers, and then the driver's memory, which it must not expect to be zero.
    std::vector<unsigned char> ram;
    Nic nic;
    NicDriver driver;
    Relay to_bar;
    Relay to_peer;

    Computer(const sc_core::sc_module_name& name, const NicSettings& settings, std::uint32_t node,
             const Habits& habits, std::uint64_t driver_bytes)
        : sc_module(name),
          ram(kBufferBytes + driver_bytes, 0xa5),
          nic("nic", settings, node),
          driver("driver", nic, {kBar, &ram[kBufferBytes], kBuffers + kBufferBytes, driver_bytes}),
          to_bar("to_bar", {TargetStyle::Blocking, habits.initiators}, kBar),
          to_peer("to_peer", habits),
          to_driver_("to_driver", habits),
          memory_("memory", habits.targets, nanoseconds(habits.latency_ns),
                  [this](Payload& payload) { access(payload); }) {
        join("mmio", driver.mmio, to_bar.target.socket);
        join("bar", to_bar.initiator.socket, nic.bar);
        join("dma", nic.dma, memory_.socket);
        join("interrupt_out", nic.interrupt, to_driver_.target.socket);
        join("interrupt_in", to_driver_.initiator.socket, driver.interrupt);
        join("ethernet_out", nic.ethernet_out, to_peer.target.socket);
        checkers_.emplace_back("ethernet_in");
    }

    void listen_to(Computer& peer) { checkers_.back().join(peer.to_peer.initiator.socket, nic.ethernet_in); }

    [[nodiscard]] const std::deque<example::ProtocolChecker>& checkers() const { return checkers_; }

  private:
    void join(const char* name, tlm::tlm_initiator_socket<>& initiator, tlm::tlm_target_socket<>& target) {
        checkers_.emplace_back(name).join(initiator, target);
    }

    void access(Payload& payload) {
        const std::uint64_t offset = payload.get_address() - kBuffers;
        const unsigned length = payload.get_data_length();
        EXPECT_LE(offset % 4096 + length, 4096);
        if (offset >= ram.size()) {
            return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
        }
        std::memcpy(payload.is_read() ? payload.get_data_ptr() : &ram[offset],
                    payload.is_read() ? &ram[offset] : payload.get_data_ptr(), length);
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }

    Relay to_driver_;
    Target memory_;
    std::deque<example::ProtocolChecker> checkers_;
};

class TwoComputers {
  public:
    Computer near;
    Computer far;

    explicit TwoComputers(const NicSettings& settings, const Habits& habits = {},
                          std::uint64_t driver_bytes = Computer::kRoceBytes)
        : near("near", settings, 0, habits, driver_bytes), far("far", settings, 1, habits, driver_bytes) {
        near.listen_to(far);
        far.listen_to(near);
    }

    /// `software` must return, and the protocol must have been obeyed.
    void run(const std::function<void()>& software) {
        bool returned = false;
        sc_core::sc_spawn([&] {
            software();
            returned = true;
        });
        sc_core::sc_start(sc_time(1, sc_core::SC_SEC));
        EXPECT_TRUE(returned);
        for (const Computer* computer : {&near, &far}) {
            for (const example::ProtocolChecker& checker : computer->checkers()) {
                EXPECT_THAT(checker.violations(), testing::IsEmpty()) << checker.name();
                EXPECT_EQ(checker.unfinished(), 0) << checker.name();
            }
        }
    }
};

/// One computer's end of some connections, with all its buffers registered.
struct Ends {
    Ends(Computer& computer, std::uint32_t count, std::uint32_t cq_entries = 256)
        : driver(computer.driver), ram(computer.ram.data()) {
        driver.start();
        key = driver.register_memory(Computer::kBuffers, Computer::kBufferBytes);
        cq = driver.create_cq(cq_entries);
        while (qps.size() < count) {
            qps.push_back(driver.create_qp(cq, 8));
        }
    }

    void connect_to(Ends& peer) {
        for (std::size_t index = 0; index < qps.size(); ++index) {
            driver.connect(qps[index], peer.driver, peer.qps[index]);
        }
    }

    [[nodiscard]] NicDriver::Buffer buffer(std::uint64_t offset, std::uint32_t bytes) const {
        return {Computer::kBuffers + offset, bytes, key};
    }

    NicDriver::Completion next() {
        return driver.wait_for_completion(cq, sc_time(50, sc_core::SC_MS))
            .value_or(NicDriver::Completion{.status = "none"});
    }

    NicDriver& driver;
    unsigned char* ram;
    NicDriver::Key key{};
    NicDriver::Cq cq{};
    std::vector<NicDriver::Qp> qps;
};

}  // namespace stormsim::foreign
