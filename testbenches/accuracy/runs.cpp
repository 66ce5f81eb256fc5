#include "testbenches/accuracy/runs.h"

#include <fmt/core.h>

#include <iterator>
#include <nlohmann/json.hpp>
#include <numeric>
#include <sstream>

#include "models/io/input_file.h"
#include "models/io/scratch_folder.h"
#include "testbenches/jobs/executor.h"

namespace stormsim::accuracy {

Words words_of(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), std::istream_iterator<std::string>()};
}

std::filesystem::path data_path(const std::string& name) {
    return STORMSIM_SOURCE_DIR "/vectors/accuracy/" + name;
}

Json read_data(const std::string& name) {
    return Json::parse(InputFile::read(data_path(name), 1_MiB).contents, nullptr, /*allow_exceptions=*/true,
                       /*ignore_comments=*/true);
}

std::vector<Json> run_all(const std::vector<std::string>& runs, const std::filesystem::path& directory) {
    const ScratchFolder scratch;
    const std::string empty = scratch.write("empty.json", "{}");
    std::vector<Json> results(runs.size());
    Batch batch{.jobs = std::vector<u64>(runs.size()), .directory = directory, .program = STORMSIM_PROGRAM};
    std::iota(batch.jobs.begin(), batch.jobs.end(), 0);
    batch.arguments = [&](u64 job) {
        Words arguments = {"run", empty, "--json"};
        for (const std::string& word : words_of(runs[job])) {
            if (word.find('=') != std::string::npos) {
                arguments.insert(arguments.end(), {"--set", word});
            } else if (word.ends_with(".json")) {
                arguments[1] = STORMSIM_SOURCE_DIR "/vectors/scenarios/" + word;
            } else {
                arguments.push_back(word);
            }
        }
        return arguments;
    };
    batch.finished = [&](u64 job, const JobResult& ended) {
        if (!Json::accept(ended.out)) {
            throw std::runtime_error(fmt::format("`{}`: {}\n{}", runs[job], describe_end(ended), ended.err));
        }
        results[job] = Json::parse(ended.out);
    };
    if (!Executor(ExecutorRequest{}).run(batch)) {
        throw std::runtime_error("interrupted");
    }
    return results;
}

}  // namespace stormsim::accuracy
