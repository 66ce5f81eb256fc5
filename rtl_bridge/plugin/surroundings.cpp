#include "rtl_bridge/plugin/surroundings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <sstream>

#include "rtl_bridge/plugin/recipe.h"

namespace stormsim {
namespace {

/// Replaces `$NAME`, `${NAME}` and `$(NAME)` as Verilator does, and notes the variables that are set.
std::string with_variables(std::string_view text, std::set<std::string>& settings) {
    std::string result;
    for (std::size_t dollar = text.find('$'); dollar != std::string::npos; dollar = text.find('$')) {
        const std::size_t brackets = text.substr(dollar + 1).find_first_of("{(") == 0 ? 1 : 0;
        const std::string_view rest = text.substr(dollar + 1 + brackets);
        const std::string name(rest.begin(), std::ranges::find_if(rest, [](u8 letter) {
                                   return std::isalnum(letter) == 0 && letter != '_';
                               }));
        result += text.substr(0, dollar);
        if (const char* value = std::getenv(name.c_str())) {  // NOLINT(concurrency-mt-unsafe)
            settings.insert(name + '=' + value);
            result += value;
        }
        text = rest.substr(lesser(rest.size(), name.size() + brackets));
    }
    return result += text;
}

/// The words of the flags, and of the lists of flags that those name.
std::vector<std::string> flag_words(const Manifest& manifest, const std::vector<RtlSource>& included,
                                    std::set<std::string>& settings) {
    std::vector<std::string> words;
    for (const auto& list : {include_path(manifest), manifest.verilator_flags}) {
        for (const std::string& flag : list) {
            words.push_back(with_variables(flag, settings));
        }
    }
    for (const RtlSource& file : included) {
        const std::string text = with_variables(file.text, settings);
        const std::filesystem::path path(file.name);
        const std::string kind = path.extension().string();
        if (kind != ".v" && kind != ".sv" && kind != ".vh" && kind != ".svh" &&
            text.find('\0') == std::string::npos) {
            std::istringstream list(text);
            for (std::string word; list >> word;) {
                words.push_back(word);
                words.push_back(path.parent_path() / word);  // As -F takes it
            }
        }
    }
    return words;
}

}  // namespace

std::string surroundings(const Manifest& manifest, const std::vector<RtlSource>& included) {
    namespace fs = std::filesystem;
    if (included.empty()) {
        return "";
    }
    std::set<std::string> facts;
    for (const RtlSource& source : manifest.sources) {
        with_variables(source.text, facts);
    }
    std::set<std::string> folders = {"."};
    std::error_code absent;
    for (const std::string& word : flag_words(manifest, included, facts)) {
        std::istringstream parts(word.starts_with("-I") ? word.substr(2) : word);
        for (std::string part; std::getline(parts, part, word.starts_with('+') ? '+' : '\0');) {
            if (!part.empty() && fs::is_directory(manifest.directory / part, absent)) {
                folders.insert(part);
            }
        }
    }
    for (const std::string& folder : folders) {
        for (const RtlSource& file : included) {
            const fs::path name = fs::path(file.name).filename();
            for (const fs::path& rival :
                 {name, fs::path(name).replace_extension(".v"), fs::path(name).replace_extension(".sv")}) {
                if (fs::exists(manifest.directory / folder / rival, absent)) {
                    facts.insert(folder / rival);
                }
            }
        }
    }
    std::string text;
    for (const std::string& fact : facts) {
        text += fmt::format("{}:{}", fact.size(), fact);
    }
    return text;
}

}  // namespace stormsim
