#include "testbenches/run/wave_window.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

namespace stormsim {

WaveWindow::WaveWindow(const RunRequest& request, const RunAgain& run_again) {
    int ends[2] = {-1, -1};
    const File reading_end(pipe2(ends, O_CLOEXEC) == 0 ? ends[0] : -1, "a pipe");
    order_.emplace(ends[1], "a pipe");
    job_.emplace([&] {
        order_.reset();
        std::string order;
        for (char letter = 0; read(reading_end.descriptor(), &letter, 1) == 1;) {
            order += letter;
        }
        WaveTarget target;
        u64 cycle = 0;
        std::istringstream words(order);
        if (words >> target.instance >> cycle && std::getline(words.ignore(), target.file, '\0')) {
            target.mismatch_cycle = Cycles(cycle);
            RunRequest again = request;
            again.output = {};
            again.pcap = again.timeline = again.trace = false;
            again.wave_target = target;
            run_again(again);
        }
        return std::string();
    });
}

void WaveWindow::record(const RtlPlace& mismatch, const std::filesystem::path& file) {
    order_.value().write(fmt::format("{} {} {}", mismatch.instance, mismatch.cycle.count(), file.string()));
    order_.reset();
    job_.value().wait();
}

}  // namespace stormsim
