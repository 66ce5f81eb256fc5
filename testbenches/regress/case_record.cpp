#include "testbenches/regress/case_record.h"

#include <fmt/core.h>

#include <cctype>
#include <nlohmann/json.hpp>

#include "models/io/text.h"
#include "testbenches/report/json_text.h"

namespace stormsim {
namespace {

constexpr std::size_t kLongestMessage = 500;
constexpr std::size_t kLongestDetails = 4000;

std::string plain_text(const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
}

/// The members of `object` that `keys` name, as in `block cstorm, field psn`.
std::string named_members(const Json& object, std::initializer_list<const char*> keys) {
    std::string text;
    for (const char* key : keys) {
        if (object.contains(key)) {
            text += fmt::format("{}{} {}", text.empty() ? "" : ", ", key, plain_text(object[key]));
        }
    }
    return text;
}

void read_failure(CaseRecord& record, const Json& result) {
    for (const char* list : {record.verdict == Verdict::Hang ? "waiting" : "failures",
                             record.verdict == Verdict::Hang ? "failures" : "waiting"}) {
        for (const Json& sentence : result.value(list, Json::array())) {
            record.details += plain_text(sentence) + '\n';
        }
    }
    record.message = record.details.substr(0, record.details.find('\n'));
    for (const auto& [path, what] :
         {std::pair("/replay/first_divergence", "divergence"), {"/cosim/first_mismatch", "mismatch"}}) {
        if (const Json::json_pointer pointer(path); result.contains(pointer)) {
            const Json& difference = result[pointer];
            record.signature = fmt::format(
                "{} at {}", what, named_members(difference, {"channel", "block", "handler", "field"}));
            if (const std::string values = named_members(difference, {"trace", "model", "rtl"});
                !values.empty()) {
                record.message += ": " + values;
            }
            record.details += json_text(difference);
        }
    }
}

void shorten_path(std::string& text, const std::filesystem::path& path) {
    const std::string name = path.filename();
    for (std::size_t at = 0; !name.empty() && (at = text.find(path.native(), at)) != std::string::npos;
         at += name.size()) {
        text.replace(at, path.native().size(), name);
    }
}

}  // namespace

CaseRecord CaseRecord::of(const JobResult& result, const std::filesystem::path& input) {
    CaseRecord record{.verdict = Verdict::Error, .wall_seconds = result.wall_seconds};
    const Json json = Json::parse(result.out, nullptr, /*allow_exceptions=*/false);
    const bool exited = result.end == JobResult::End::Exited;
    // A result counts only if the exit code bears it out: the process may have crashed after printing it.
    if (exited && result.code != kBadInput && result.code <= raw(Verdict::Error) && json.contains("status") &&
        json["status"] == name_of(static_cast<Verdict>(result.code))) {
        record.verdict = static_cast<Verdict>(result.code);
        record.coverage = json.value("coverage_points", "");
        if (record.verdict == Verdict::Pass) {
            return record;
        }
        read_failure(record, json);
    } else if (constexpr std::string_view kStart = "stormsim: ";
               exited && result.code == kBadInput && result.err.find(kStart) != std::string::npos) {
        const std::string refusal = result.err.substr(result.err.rfind(kStart) + kStart.size());
        record.message = refusal.substr(0, refusal.find('\n'));
    } else {
        record.message = describe_end(result);
        record.signature = record.message;
    }
    if (record.verdict == Verdict::Error) {
        record.details += result.err;
    }
    shorten_path(record.message, input);
    record.message = record.message.substr(0, kLongestMessage);
    record.details = trimmed(std::string_view(record.details).substr(0, kLongestDetails));
    record.signature =
        fmt::format("{}: {}", name_of(record.verdict),
                    without_numbers(record.signature.empty() ? record.message : record.signature));
    return record;
}

std::string CaseRecord::text() const {
    Json json = {raw(verdict), wall_seconds};
    if (verdict != Verdict::Pass) {
        json.insert(json.end(), {signature, message, details, command, folder, remark});
    }
    if (!coverage.empty()) {
        json.push_back(coverage);
    }
    return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

CaseRecord CaseRecord::from_text(std::string_view text) {
    const Json json = Json::parse(text);
    CaseRecord record{json.at(0).get<Verdict>(), json.at(1)};
    std::size_t next = 2;
    if (record.verdict != Verdict::Pass) {
        for (std::string* field : {&record.signature, &record.message, &record.details, &record.command,
                                   &record.folder, &record.remark}) {
            *field = json.at(next++);
        }
    }
    if (next < json.size()) {
        record.coverage = json[next];
    }
    return record;
}

std::string without_numbers(std::string_view text) {
    const auto is_digit = [&](std::size_t at) {
        return at < text.size() && std::isdigit(static_cast<u8>(text[at])) != 0;
    };
    const auto is_in_word = [&](std::size_t at) {
        return at < text.size() && (std::isalnum(static_cast<u8>(text[at])) != 0 || text[at] == '_');
    };
    std::string rest;
    for (std::size_t at = 0; at < text.size();) {
        if (!is_digit(at) || (at > 0 && is_in_word(at - 1))) {
            rest += text[at++];
            continue;
        }
        // Letters go with it, as in 0x1f and 64KiB.
        while (is_in_word(at) || (is_digit(at + 1) && (text[at] == '.' || text[at] == ','))) {
            ++at;
        }
        rest += 'N';
    }
    return rest;
}

}  // namespace stormsim
