#include "testbenches/report/earlier_outputs.h"

#include <fcntl.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/base/input_error.h"
#include "models/io/file.h"
#include "models/io/json_document.h"
#include "testbenches/report/json_text.h"

namespace stormsim {

std::vector<std::string> outputs_listed_in(const std::filesystem::path& folder, const std::string& list) {
    Json json;
    try {
        json = read_json_document(folder / list, kLargestResultFile);
    } catch (const InputError&) {
        // Nothing is taken for an output on the word of a file that cannot be read.
        return {};
    }
    std::vector<std::string> names;
    if (json.contains("outputs")) {
        const Json& listed = json["outputs"];
        for (const auto& entry : std::filesystem::directory_iterator(folder)) {
            const std::string name = entry.path().filename();
            if (entry.is_regular_file() && std::find(listed.begin(), listed.end(), name) != listed.end()) {
                names.insert(name == list ? names.end() : names.begin(), name);
            }
        }
    }
    return names;
}

bool is_report_page(const std::filesystem::path& path) {
    constexpr u64 kHead = 1024;
    return std::filesystem::is_regular_file(path) &&
           File(path, O_RDONLY).read(0, kHead).find(R"(<meta name="generator" content="stormsim">)") !=
               std::string::npos;
}

void set_aside_report_page(const std::filesystem::path& folder) {
    if (is_report_page(folder / kReportPage)) {
        std::filesystem::rename(folder / kReportPage, folder / "earlier-report.html");
    }
}

}  // namespace stormsim
