// Two machines send messages over more QPs than their NICs' context caches hold.
// Usage: platform lru|newest [KEY=VALUE...]

#include <algorithm>
#include <iostream>
#include <random>
#include <stdexcept>

#include "machine.h"
#include "newest_policy.h"

namespace example {
namespace {

using stormsim::NicDriver;

constexpr std::uint32_t kQps = 16;
constexpr std::uint32_t kCachedQps = 8;
/// A RoCE QP takes two slots, and the one CQ takes one.
constexpr std::uint32_t kSlots = 2 * kCachedQps + 1;
constexpr std::uint32_t kRounds = 20;
constexpr std::uint32_t kMessageBytes = 6000;

/// In a round, each QP sends one message in turn. LRU has always just evicted the QP that is next. `newest`
/// passes QPs through one place, and keeps those in the others.
std::uint32_t predicted_misses_per_round(const std::string& policy) {
    return policy == "lru" ? kQps : kQps - (kCachedQps - 1);
}

void require(bool condition, const char* complaint) {
    if (!condition) {
        throw std::runtime_error(complaint);
    }
}

/// What the application has on one machine.
struct End {
    explicit End(Machine& machine) : driver(machine.driver), bytes(machine.buffer()) {
        driver.start();
        buffer = {Machine::kBufferAddress, kMessageBytes,
                  driver.register_memory(Machine::kBufferAddress, kMessageBytes)};
        cq = driver.create_cq(16);
        std::generate(qps.begin(), qps.end(), [this] { return driver.create_qp(cq, 1); });
    }

    void await(std::uint64_t id) {
        const auto done = driver.wait_for_completion(cq, sc_core::sc_time(1, sc_core::SC_MS));
        require(done && done->ok() && done->id == id && done->bytes == kMessageBytes,
                "a request did not complete");
    }

    NicDriver& driver;
    unsigned char* bytes;
    NicDriver::Buffer buffer;
    NicDriver::Cq cq{};
    std::array<NicDriver::Qp, kQps> qps{};
};

class Platform : public sc_core::sc_module {
  public:
    Machine sender;
    Machine receiver;
    std::uint32_t verified = 0;

    SC_HAS_PROCESS(Platform);
    Platform(const sc_core::sc_module_name& name, const stormsim::NicSettings& settings)
        : sc_module(name), sender("sender", settings, 0), receiver("receiver", settings, 1) {
        sender.listen_to(receiver);
        receiver.listen_to(sender);
        SC_THREAD(run_application);
    }

  private:
    void run_application() {
        End from(sender);
        End to(receiver);
        for (std::uint32_t qp = 0; qp < kQps; ++qp) {
            from.driver.connect(from.qps[qp], to.driver, to.qps[qp]);
        }
        send_round(from, to);  // Warms the caches
        verified = 0;
        sender.nic.restart_statistics();
        receiver.nic.restart_statistics();
        for (std::uint32_t round = 0; round < kRounds; ++round) {
            send_round(from, to);
        }
        sc_core::sc_pause();
    }

    void send_round(End& from, End& to) {
        for (std::uint32_t qp = 0; qp < kQps; ++qp) {
            std::generate_n(from.bytes, kMessageBytes,
                            [this] { return static_cast<unsigned char>(random_()); });
            require(to.driver.post_receive(to.qps[qp], qp, to.buffer) &&
                        from.driver.post_send(from.qps[qp], {qp, NicDriver::Operation::Send, from.buffer}),
                    "a queue is full");
            from.await(qp);
            to.await(qp);
            require(std::equal(from.bytes, from.bytes + kMessageBytes, to.bytes),
                    "a message has wrong bytes");
            ++verified;
        }
    }

    std::minstd_rand random_;
};

/// Returns whether all is as it should be.
bool report(const Machine& machine, std::uint32_t predicted) {
    const auto statistics = machine.nic.statistics();
    const double misses = statistics.at("context_cache.misses") / kRounds;
    std::cout << machine.basename() << ": " << misses << " misses a round, " << predicted << " predicted\n";
    bool ok = misses == predicted;
    for (const ProtocolChecker* checker : machine.checkers()) {
        std::cout << "  " << checker->basename() << ": " << checker->transactions() << " transactions, "
                  << checker->violations().size() << " violations\n";
        for (const std::string& violation : checker->violations()) {
            std::cout << "    " << violation << '\n';
            ok = false;
        }
    }
    return ok;
}

bool simulate(const std::string& policy, std::vector<std::string> assignments) {
    stormsim::register_cache_policy(
        "newest", [](std::uint32_t slots) { return std::make_unique<NewestPolicy>(slots); });
    assignments.insert(assignments.begin(),
                       {"context_cache.policy=" + policy, "context_cache.entries=" + std::to_string(kSlots)});
    Platform platform("platform", stormsim::NicSettings(assignments));
    sc_core::sc_start();

    std::cout << platform.verified << " messages verified\n";
    const bool sender_ok = report(platform.sender, predicted_misses_per_round(policy));
    const bool receiver_ok = report(platform.receiver, predicted_misses_per_round(policy));
    return platform.verified == kRounds * kQps && sender_ok && receiver_ok;
}

}  // namespace
}  // namespace example

int sc_main(int argc, char** argv) {
    const std::string policy = argc > 1 ? argv[1] : "";
    if (policy != "lru" && policy != "newest") {
        std::cerr << "Usage: platform lru|newest [KEY=VALUE...]\n";
        return 2;
    }
    return example::simulate(policy, {argv + 2, argv + argc}) ? 0 : 1;
}
