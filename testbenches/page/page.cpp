#include "testbenches/page/page.h"

#include <nlohmann/json.hpp>
#include <span>

#include "models/base/input_error.h"
#include "models/io/output_file.h"
#include "models/io/text.h"
#include "testbenches/page/page_data.h"
#include "testbenches/report/earlier_outputs.h"

namespace stormsim {

// Defined by the build.
std::span<const u8> page_html();
std::span<const u8> page_style();
std::span<const u8> page_script();
std::span<const u8> page_chart_js();

namespace {

namespace fs = std::filesystem;

std::string_view as_text(std::span<const u8> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Without a `<`, nothing in the data can end its script element or start a comment.
std::string embedded_json(const Json& data) {
    std::string text;
    for (const char letter : data.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace)) {
        letter == '<' ? text += "\\u003c" : text += letter;
    }
    return text;
}

std::string filled_page(const Json& data) {
    const std::string json = embedded_json(data);
    const std::pair<std::string_view, std::string_view> parts[] = {{"{{style}}", as_text(page_style())},
                                                                   {"{{data}}", json},
                                                                   {"{{chart_js}}", as_text(page_chart_js())},
                                                                   {"{{script}}", as_text(page_script())}};
    std::string page;
    std::string_view rest = as_text(page_html());
    for (const auto& [mark, contents] : parts) {
        const std::size_t at = rest.find(mark);
        page.append(rest.substr(0, at)).append(contents);
        rest.remove_prefix(at + mark.size());
    }
    return page.append(rest);
}

void store_page(const fs::path& path, std::string_view page, bool force) {
    try {
        if (!force && fs::exists(path) && !is_report_page(path)) {
            throw InputError(path.string() +
                             ": this is not an earlier report; choose another name, or add --force");
        }
        fs::create_directories(fs::absolute(path).parent_path());
        replace_file(path, page);
    } catch (const std::system_error& error) {
        refuse_output(path, "the report", error.code());
    }
}

}  // namespace

Outcome write_report_page(const std::vector<std::string>& folders, const OutputRequest& output) {
    const bool names_file = output.folder && lower_case(*output.folder).ends_with(".html");
    const fs::path path =
        names_file ? fs::path(*output.folder) : fs::path(output.folder.value_or(folders.at(0))) / kReportPage;
    store_page(path, filled_page(page_data(folders)), output.force);
    Json json = result_header(Verdict::Pass);
    json["report"] = path.string();
    return {.text = output.json ? json_text(json) : path.string() + '\n'};
}

}  // namespace stormsim
