#pragma once

// Runs Debian's verbs programs under `stormsim exec`, for a test.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "testbenches/cli/program.h"
#include "testbenches/exec/protocol.h"

namespace stormsim::exec {

// NOLINTNEXTLINE(readability-identifier-naming): as GoogleMock names its matchers
MATCHER(Succeeded, "exited with 0") {
    *result_listener << "exit code " << arg.code << '\n' << arg.out << arg.err;
    return arg.code == 0;
}

class ExecTest : public testing::Test, public Workspace {
  protected:
    /// Runs a shell script. `options` go to `exec`, whose folder is `out`.
    Exit script(const std::string& options, const std::string& text) const {
        write("script.sh", text);
        return stormsim("exec -o out --force " + options + " -- timeout 120 sh script.sh");
    }

    /// Runs a program that swaps its addresses over TCP, as server on storm1 and as client on storm0.
    Exit pair(const std::string& options, const std::string& program) const {
        // Below the ephemeral ports, and another for each test that runs at the same time.
        const int port = 10000 + getpid() % 20000;
        return script(options,
                      fmt::format("{0} -p {1} -d storm1 &\n"
                                  "until grep -qi ':{1:04x} [0:]* 0A' /proc/net/tcp /proc/net/tcp6; do\n"
                                  "    kill -0 $! || exit 1; sleep 0.02\n"
                                  "done\n"
                                  "{0} -p {1} -d storm0 127.0.0.1 && wait $!\n",
                                  program, port));
    }

    /// Runs the current test again as the program of `exec`, and is true only there.
    [[nodiscard]] bool is_inside(const std::string& options) const {
        if (std::getenv(kSocketVariable) != nullptr) {  // NOLINT(concurrency-mt-unsafe)
            return true;
        }
        const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
        const Exit exit =
            script(options, fmt::format("'{}' --gtest_filter={}.{}",
                                        std::filesystem::read_symlink("/proc/self/exe").string(),
                                        test.test_suite_name(), test.name()));
        EXPECT_THAT(exit, Succeeded());
        EXPECT_THAT(exit.out, testing::HasSubstr("[  PASSED  ] 1 test"));
        return false;
    }

    [[nodiscard]] nlohmann::json stored_result() const {
        return nlohmann::json::parse(read("out/result.json"));
    }
};

}  // namespace stormsim::exec
