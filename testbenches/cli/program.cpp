#include "testbenches/cli/program.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

namespace stormsim {

Exit Workspace::shell(const std::string& command) const {
    const std::string line =
        fmt::format("cd '{}' && ({}) >stdout.txt 2>stderr.txt </dev/null", (*this / "").string(), command);
    const int status = std::system(line.c_str());  // NOLINT(concurrency-mt-unsafe)
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("stdout.txt"), read("stderr.txt")};
}

Exit Workspace::stormsim(const std::string& arguments) const {
    // A sanitizer's usual exit code, 1, would pass for a failed check.
    return shell("ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 '" STORMSIM_PROGRAM "' " + arguments);
}

nlohmann::json Workspace::result(const std::string& arguments, int code) const {
    const Exit exit = stormsim(arguments + " --json");
    if (exit.code != code) {
        throw std::runtime_error(fmt::format("`{}` exited with {}, not {}\n{}{}", arguments, exit.code, code,
                                             exit.err, exit.out.substr(0, 2000)));
    }
    return nlohmann::json::parse(exit.out);
}

}  // namespace stormsim
