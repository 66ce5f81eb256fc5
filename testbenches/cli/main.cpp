#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <systemc>

#include "models/base/input_error.h"
#include "models/io/interruption.h"
#include "testbenches/cli/command_line.h"
#include "testbenches/exec/protocol.h"
#include "testbenches/report/json_text.h"

namespace stormsim {
namespace {

/// SystemC and Verilator print to standard output, which is for the result alone.
class DivertedOutput {
  public:
    explicit DivertedOutput(int original) : original_(original) { dup2(STDERR_FILENO, STDOUT_FILENO); }
    ~DivertedOutput() {
        std::fflush(stdout);
        std::clearerr(stdout);
        dup2(original_, STDOUT_FILENO);
    }
    DivertedOutput(const DivertedOutput&) = delete;
    DivertedOutput& operator=(const DivertedOutput&) = delete;

  private:
    int original_;
};

/// The next file to be opened would take the place of a closed stream, and get what is printed. A write to
/// a closed standard output still fails.
void hold_closed_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) < 0) {
            open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
        }
    }
}

int run_program(int argc, char** argv) {
    CommandLine line;
    Outcome outcome;
    try {
        if (const CommandLine::Action action = line.parse(argc, argv)) {
            const DivertedOutput diverted(line.standard_output());
            outcome = action();
        }
    } catch (const InputError& error) {
        std::fprintf(stderr, "stormsim: %s\n", error.what());
        return argc > 1 && std::string_view(argv[1]) == "exec" ? exec::kOwnFailure : kBadInput;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "stormsim: error: %s\n", error.what());
        outcome = {Verdict::Error, line.wants_json() ? error_json(error.what()) : ""};
    }
    if (std::fputs(outcome.text.c_str(), stdout) == EOF || std::fflush(stdout) != 0 ||
        std::ferror(stdout) != 0) {
        std::perror("stormsim: error: cannot write to standard output");
        return raw(Verdict::Error);
    }
    return raw(outcome.verdict);
}

}  // namespace
}  // namespace stormsim

int sc_main(int argc, char** argv) {
    sc_core::sc_report_handler::set_actions(sc_core::SC_INFO, sc_core::SC_DO_NOTHING);
    // A kernel warning means a fault in the model, whose numbers then cannot be trusted.
    sc_core::sc_report_handler::set_actions(sc_core::SC_WARNING, sc_core::SC_THROW);
    const int code = stormsim::run_program(argc, argv);
    stormsim::end_if_interrupted();
    return code;
}

int main(int argc, char** argv) {
    setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", 1);  // NOLINT(concurrency-mt-unsafe)
    // Jobs start from /proc/self/exe, and would be listed as `exe`.
    prctl(PR_SET_NAME, "stormsim");
    stormsim::hold_closed_streams();
    // Past `ulimit -f`, a write then fails as on a full disk, and is reported and cleaned up as such.
    std::signal(SIGXFSZ, SIG_IGN);
    return sc_core::sc_elab_and_sim(argc, argv);
}
