// Writes the definitions of forks.h: the microcode as one file, in a namespace of its own, with a call at
// each `if` and `case`. Usage: fork_generator ROOT OUTPUT SOURCE...

#include <cctype>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <set>
#include <sstream>
#include <string>

namespace {

constexpr std::string_view kInclude = "#include \"models/microcode/";
constexpr std::string_view kNamespace = "stormsim::microcode";

bool is_in_word(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// The name of the function or class that a line at the left margin starts, if it starts one.
std::string scope_of(std::string_view line) {
    const std::size_t end = line.starts_with("class ") ? line.find(' ', 6) : line.find('(');
    if (end == std::string_view::npos || (!is_in_word(line[0]) && line[0] != '[')) {
        return "";
    }
    const std::size_t start = line.find_last_of(" &*", end - 1) + 1;
    return std::string(line.substr(start, end - start));
}

class Generator {
  public:
    explicit Generator(std::string root) : root_(std::move(root)) {}

    void add(const std::string& file) {  // NOLINT(misc-no-recursion)
        if (!seen_.insert(file).second) {
            return;
        }
        std::stringstream contents;
        if (!(contents << std::ifstream(root_ + '/' + file).rdbuf())) {
            throw std::runtime_error("cannot read " + file);
        }
        // These two only bind handlers to messages.
        const bool has_forks = !file.ends_with("/handler.h") && !file.ends_with("/dispatch.cpp");
        Source source{file, contents.str()};
        while (source.at < source.text.size()) {
            const std::string_view rest = std::string_view(source.text).substr(source.at);
            const std::string_view line = rest.substr(0, rest.find('\n'));
            const char before = source.at == 0 ? '\n' : source.text[source.at - 1];
            if (before == '\n' && !scope_of(line).empty()) {
                source.scope = scope_of(line);
            }
            if (line.starts_with(kInclude)) {
                add(std::string(line.substr(line.find('"') + 1, line.rfind('"') - line.find('"') - 1)));
                source.at += line.size();
            } else if (line.starts_with("//") || line == "#pragma once") {
                source.at += line.size();
            } else if (line.starts_with(kNamespace)) {
                code_ << kNamespace << "::watched";
                source.at += kNamespace.size();
            } else if (has_forks && !is_in_word(before) && line.starts_with("if (")) {
                watch_if(source);
            } else if (has_forks && !is_in_word(before) &&
                       (line.starts_with("case ") || line.starts_with("default:"))) {
                watch_case(source);
            } else {
                code_ << source.text[source.at++];
            }
        }
    }

    void write(std::ostream& out) const {
        out << "#include \"testbenches/coverage/forks.h\"\n"
            << code_.str() << "namespace stormsim::microcode::watched {\nconstexpr Way kWays[] = {\n"
            << table_.str() << "};\nconstexpr std::span<const Way> ways = kWays;\nbool ways_taken[" << count_
            << "];\n}\n";
    }

  private:
    struct Source {
        std::string file, text;
        std::size_t at = 0;
        std::string scope{};
    };

    void watch_if(Source& source) {
        const std::string& text = source.text;
        std::size_t condition = text.find('(', source.at) + 1;
        std::size_t end = condition;
        for (int depth = 1; (depth += text.at(end) == '(' ? 1 : text[end] == ')' ? -1 : 0) > 0; ++end) {
            condition = text[end] == ';' && depth == 1 ? end + 1 : condition;
        }
        // A condition that declares a variable becomes the initializer, and the variable the condition.
        std::string test = text.substr(condition, end - condition);
        std::string declaration;
        if (const std::size_t equals = test.find(" =");
            equals < test.find('(') && std::isspace(static_cast<unsigned char>(test[equals + 2])) != 0) {
            declaration = test + "; ";
            test = test.substr(0, equals).substr(test.find_last_of(" &*", equals - 1) + 1);
        }
        code_ << text.substr(source.at, condition - source.at) << declaration << "pass_fork(" << count_
              << ", static_cast<bool>(" << test << ")))";
        declare(source, end + 1, "true");
        declare(source, end + 1, "false");
        source.at = end + 1;
    }

    void watch_case(Source& source) {
        std::size_t end = source.text.find(':', source.at);
        while (source.text.at(end + 1) == ':') {
            end = source.text.find(':', end + 2);
        }
        code_ << source.text.substr(source.at, end + 1 - source.at);
        // Labels that share their statements are one way.
        const std::string_view next =
            std::string_view(source.text).substr(source.text.find_first_not_of(" \n", end + 1));
        if (!next.starts_with("case ") && !next.starts_with("default:")) {
            code_ << " take_way(" << count_ << ");";
            declare(source, end + 1, "case");
        }
        source.at = end + 1;
    }

    void declare(const Source& source, std::size_t end, const char* way) {
        std::size_t line = 1;
        for (const char letter : std::string_view(source.text).substr(0, source.at)) {
            line += letter == '\n' ? 1 : 0;
        }
        std::string text = source.text.substr(source.at, end - source.at);
        std::erase(text, '\n');
        table_ << '{' << std::quoted(source.file) << ", " << line << ", "
               << source.at - source.text.rfind('\n', source.at) << ", "
               << std::quoted(source.scope + ": " + way) << ", " << std::quoted(text) << "},\n";
        ++count_;
    }

    std::string root_;
    std::set<std::string> seen_ = {"models/microcode/dispatch.h"};  // Both builds share it
    std::ostringstream code_, table_;
    std::size_t count_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
    Generator generator(argv[1]);
    for (int index = 3; index < argc; ++index) {
        generator.add(argv[index]);
    }
    std::ofstream out(argv[2]);
    generator.write(out);
    return out.flush() ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "fork_generator: " << error.what() << '\n';
    return 1;
}
