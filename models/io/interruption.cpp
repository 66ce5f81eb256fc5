#include "models/io/interruption.h"

namespace stormsim {
namespace {

volatile std::sig_atomic_t noted_signal = 0;

}  // namespace

InterruptionGuard::InterruptionGuard() {
    struct sigaction note {};
    note.sa_handler = [](int signal) { noted_signal = signal; };
    note.sa_flags = SA_RESTART;
    for (std::size_t i = 0; i < std::size(kSignals); ++i) {
        sigaction(kSignals[i], nullptr, &before_[i]);
        const bool under_nohup = kSignals[i] == SIGHUP && before_[i].sa_handler == SIG_IGN;
        if (!under_nohup) {
            sigaction(kSignals[i], &note, nullptr);
        }
    }
}

InterruptionGuard::~InterruptionGuard() {
    for (std::size_t i = 0; i < std::size(kSignals); ++i) {
        sigaction(kSignals[i], &before_[i], nullptr);
    }
}

bool interrupted() { return noted_signal != 0; }

void wait_for(std::chrono::microseconds time, std::span<pollfd> events) {
    const auto whole = std::chrono::ceil<std::chrono::milliseconds>(time).count();
    poll(events.data(), events.size(), whole > 0 ? static_cast<int>(whole) : 0);
}

void end_if_interrupted() {
    if (interrupted()) {
        std::signal(noted_signal, SIG_DFL);
        std::raise(noted_signal);
    }
}

}  // namespace stormsim
