#pragma once

#include <gtest/gtest.h>

#include "testbenches/cli/program.h"

namespace stormsim {

/// For tests that are shell scripts, because they start, watch and kill sweeps.
class SweepWorkspace : public ::testing::Test, protected Workspace {
  protected:
#ifdef STORMSIM_SANITIZED
    static constexpr int kSizes = 6;  // A process takes ten times as long
#else
    static constexpr int kSizes = 50;
#endif

    SweepWorkspace() { write("tiny.json", R"({"workload": {"size": 64, "messages": 4, "depth": 2}})"); }

    /// Stops at the first command that fails, and leaves a trace of all on standard error.
    [[nodiscard]] Exit script(const std::string& body, const std::string& wrapper = "") const {
        write("script.sh",
              "PATH=$(dirname '" STORMSIM_PROGRAM "'):$PATH sizes=" + std::to_string(kSizes) + R"sh(
            export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99
            large=(sweep tiny.json --vary "workload.size=1..$sizes:+1" --vary workload.op=write,read
                   --vary link.loss=0,0.2)
            points=$((4 * sizes))
            endless=1000000000000
            await() { local end=$((SECONDS + 100)); until "$@"; do ((SECONDS < end)) || return 1; sleep 0.02; done; } 2>/dev/null
            rows() { tail -n +2 "$1/results.csv" | wc -l; }
            has_rows() { (($(rows "$1") >= $2)); }
            workers() { find /proc/[0-9]*/cwd -maxdepth 0 -lname "$(pwd -P)/*/inputs*" 2>/dev/null | cut -d / -f 3; }
            has_workers() { (($(workers | wc -l) == $1)); }
            exits() { local code=0; "${@:2}" || code=$?; ((code == $1)); }
            trap 'kill -9 $(jobs -p) 2>/dev/null || true' EXIT
            set -eux
            )sh" + body);
        return shell(wrapper + " bash script.sh");
    }
};

}  // namespace stormsim
