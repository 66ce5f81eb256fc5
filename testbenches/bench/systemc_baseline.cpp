// What the kernel alone can do: methods that each wake themselves after a time of their own. Prints
// activations per wall second.

#include <array>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <memory>
#include <systemc>

namespace {

class Ticker : public sc_core::sc_module {
  public:
    SC_HAS_PROCESS(Ticker);
    Ticker(const sc_core::sc_module_name& name, const sc_core::sc_time& period, std::uint64_t& activations)
        : sc_module(name), period_(period), activations_(activations) {
        SC_METHOD(tick);
        sensitive << event_;
    }

  private:
    void tick() {
        ++activations_;
        event_.notify(period_);
    }

    sc_core::sc_time period_;
    std::uint64_t& activations_;
    sc_core::sc_event event_;
};

}  // namespace

int sc_main(int /*count*/, char* /*arguments*/[]) {
    std::uint64_t activations = 0;
    std::array<std::unique_ptr<Ticker>, 8> tickers;
    double picoseconds = 1001;
    for (auto& ticker : tickers) {
        ticker = std::make_unique<Ticker>(sc_core::sc_gen_unique_name("ticker"),
                                          sc_core::sc_time(picoseconds, sc_core::SC_PS), activations);
        picoseconds += 106;
    }
    const auto start = std::chrono::steady_clock::now();
    sc_core::sc_start(1, sc_core::SC_MS);
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
    std::cout << static_cast<double>(activations) / wall.count() << "\n";
    return 0;
}
