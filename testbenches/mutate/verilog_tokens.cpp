#include "testbenches/mutate/verilog_tokens.h"

#include <algorithm>
#include <utility>

namespace stormsim {
namespace {

constexpr std::string_view kWordCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$";
constexpr std::string_view kDigits = "0123456789_";
constexpr std::string_view kSpace = " \t\r\n\f";

// Each comes before those that it starts with.
constexpr std::string_view kLongSymbols[] = {
    "<<<=", ">>>=", "<<<", ">>>", "<<=", ">>=", "===", "!==", "==?", "!=?", "|->", "|=>", "<<",
    ">>",   "<=",   ">=",  "==",  "!=",  "&&",  "||",  "++",  "--",  "+=",  "-=",  "*=",  "/=",
    "%=",   "&=",   "|=",  "^=",  "~&",  "~|",  "~^",  "^~",  "**",  "+:",  "-:",  "::",  "->"};

class VerilogLexer {
  public:
    VerilogLexer(std::string_view source, std::set<std::string>& defines)
        : source_(source), defines_(defines) {}

    std::vector<VerilogToken> read() && {
        while (skip(kSpace), at_ < source_.size()) {
            const std::size_t start = at_;
            if (skip_remark() || (peek() == '`' && obey_directive())) {
                continue;
            }
            const VerilogToken::Kind kind = scan_token();
            at_ = std::min(at_, source_.size());
            if (is_compiled() && !translate_off_ && (branches_.empty() || !branches_.back().for_simulation)) {
                tokens_.push_back({kind, source_.substr(start, at_ - start), line_of(start)});
            }
        }
        return std::move(tokens_);
    }

  private:
    struct Branch {
        bool compiled = false;
        bool settled = false;  ///< No later branch of this conditional can be compiled
        bool for_simulation = false;
    };

    [[nodiscard]] char peek(std::size_t ahead = 0) const {
        return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
    }
    [[nodiscard]] bool sees(std::string_view text) const { return source_.substr(at_).starts_with(text); }
    [[nodiscard]] bool is_compiled() const { return branches_.empty() || branches_.back().compiled; }

    std::string_view move_to(std::size_t end) {
        const std::size_t start = std::exchange(at_, std::min(end, source_.size()));
        return source_.substr(start, at_ - start);
    }
    std::string_view skip(std::string_view characters) {
        return move_to(source_.find_first_not_of(characters, at_));
    }

    u32 line_of(std::size_t offset) {
        line_ += static_cast<u32>(std::count(source_.begin() + counted_, source_.begin() + offset, '\n'));
        counted_ = offset;
        return line_;
    }

    /// A comment or an attribute.
    bool skip_remark() {
        const bool is_attribute =
            sees("(*") && (tokens_.empty() || tokens_.back().text != "@") && peek(2) != ')';
        const std::string_view end = sees("//") ? "\n" : sees("/*") ? "*/" : is_attribute ? "*)" : "";
        if (end.empty()) {
            return false;
        }
        const std::string_view text =
            move_to(std::min(source_.find(end, at_ + 2), source_.size()) + end.size());
        for (const std::string tool : {"synopsys", "synthesis", "pragma"}) {
            translate_off_ = (translate_off_ || text.find(tool + " translate_off") != std::string::npos) &&
                             text.find(tool + " translate_on") == std::string::npos;
        }
        return true;
    }

    std::string macro_name() {
        skip(kSpace);
        return std::string(skip(kWordCharacters));
    }

    void enter_branch(bool condition) {
        Branch& branch = branches_.back();
        branch.compiled = condition && !branch.settled;
        branch.settled = branch.settled || condition;
    }

    /// False for the use of a macro.
    bool obey_directive() {
        const std::size_t start = at_++;
        const std::string_view name = skip(kWordCharacters);
        if (name == "ifdef" || name == "ifndef") {
            const std::string macro = macro_name();
            const bool inherited = !branches_.empty() && branches_.back().for_simulation;
            branches_.push_back(
                {.settled = !is_compiled(), .for_simulation = inherited || macro == "SYNTHESIS"});
            enter_branch(defines_.contains(macro) == (name == "ifdef"));
        } else if ((name == "elsif" || name == "else") && !branches_.empty()) {
            enter_branch(name == "else" || defines_.contains(macro_name()));
        } else if (name == "endif" && !branches_.empty()) {
            branches_.pop_back();
        } else if (name == "define" || name == "undef") {
            if (const std::string macro = macro_name(); is_compiled() && name == "define") {
                defines_.insert(macro);
            } else if (is_compiled()) {
                defines_.erase(macro);
            }
            skip_directive();
        } else if (name == "include" || name == "timescale" || name == "default_nettype" ||
                   name == "resetall") {
            skip_directive();
        } else {
            at_ = start;
            return false;
        }
        return true;
    }

    void skip_directive() {
        for (std::string_view text; text = move_to(source_.find('\n', at_)), at_ < source_.size(); ++at_) {
            if (!text.ends_with('\\') && !text.ends_with("\\\r")) {
                break;
            }
        }
    }

    /// Such as `12`, `1.5ns`, `8'hff`, `8'h ff` and `'0`.
    bool scan_number() {
        const std::size_t start = at_;
        if (peek() >= '0' && peek() <= '9') {
            skip(kDigits);
            at_ += peek() == '.' ? 1 : 0;
            skip(kWordCharacters);
        }
        if (peek() == '\'' && kWordCharacters.find(peek(1)) != std::string_view::npos) {
            const std::size_t base = at_ + (peek(1) == 's' || peek(1) == 'S' ? 2 : 1);
            move_to(base + 1);
            if (std::string_view("bBoOdDhH").find(source_[at_ - 1]) != std::string_view::npos) {
                skip(" \t");
                skip("0123456789abcdefABCDEFxXzZ?_");
            }
        }
        return at_ > start;
    }

    VerilogToken::Kind scan_token() {
        using Kind = VerilogToken::Kind;
        if (scan_number()) {
            return Kind::Number;
        }
        if (!skip(kWordCharacters).empty()) {
            return Kind::Word;
        }
        const auto* symbol = std::ranges::find_if(kLongSymbols, [this](auto text) { return sees(text); });
        const std::string_view first = move_to(at_ + (symbol != std::end(kLongSymbols) ? symbol->size() : 1));
        if (first == "\\") {
            move_to(source_.find_first_of(kSpace, at_));
            return Kind::Word;
        }
        if (first == "`") {
            skip(kWordCharacters);
            return Kind::Macro;
        }
        if (first == "\"") {
            while (at_ < source_.size() && peek() != '"') {
                at_ += peek() == '\\' ? 2 : 1;
            }
            ++at_;
            return Kind::String;
        }
        return Kind::Symbol;
    }

    std::string_view source_;
    std::set<std::string>& defines_;
    std::size_t at_ = 0;
    std::size_t counted_ = 0;
    u32 line_ = 1;
    bool translate_off_ = false;
    std::vector<Branch> branches_;
    std::vector<VerilogToken> tokens_;
};

}  // namespace

std::vector<VerilogToken> design_tokens(std::string_view source, std::set<std::string>& defines) {
    return VerilogLexer(source, defines).read();
}

}  // namespace stormsim
