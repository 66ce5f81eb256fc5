#include "testbenches/mutate/verilog_mutants.h"

#include <algorithm>
#include <optional>

#include "models/io/text.h"
#include "testbenches/mutate/verilog_text.h"

namespace stormsim {
namespace {

using Swap = std::pair<std::string_view, const char*>;

constexpr Swap kBinarySwaps[] = {{"==", "!="},  {"!=", "=="}, {"===", "!=="}, {"!==", "==="}, {"<", "<="},
                                 {"<=", "<"},   {">", ">="},  {">=", ">"},    {"+", "-"},     {"-", "+"},
                                 {"*", "+"},    {"/", "*"},   {"%", "/"},     {"&&", "||"},   {"||", "&&"},
                                 {"&", "|"},    {"|", "&"},   {"^", "|"},     {"<<", ">>"},   {">>", "<<"},
                                 {"<<<", ">>"}, {">>>", ">>"}};
constexpr Swap kUnarySwaps[] = {{"!", ""}, {"~", ""}, {"-", ""}, {"&", "|"}, {"|", "&"}, {"^", "|"}};

constexpr std::string_view kAssignments = "= <= += -= *= /= %= &= |= ^= <<= >>= <<<= >>>=";
constexpr std::string_view kBeforeStatement =
    "; ) : begin end else endcase default always_comb always_latch initial";
constexpr std::string_view kChecks =
    "assert assume cover restrict $display $write $info $warning $error $fatal $finish $stop";

/// The number with its lowest bit inverted. Empty for a time, a real number or an unknown bit.
std::optional<std::string> with_lowest_bit_flipped(std::string_view number) {
    constexpr std::string_view kHexadecimal = "0123456789abcdef";
    std::string text = lower_case(number.substr(0, number.find_last_not_of('_') + 1));
    const std::size_t digit = kHexadecimal.find(text.back());
    if (digit == std::string_view::npos || (text.find('\'') == std::string::npos &&
                                            text.find_first_not_of("0123456789_") != std::string::npos)) {
        return std::nullopt;
    }
    return std::string(number.substr(0, text.size() - 1)) + kHexadecimal[digit ^ 1U];
}

/// Finds expressions by what stands before them, which takes no grammar of the whole language. Verilator
/// refuses the few mutants that this gets wrong.
class VerilogMutator {
  public:
    explicit VerilogMutator(const VerilogText& text) : text_(text) {}

    std::vector<Mutant> mutants() && {
        for (std::size_t at = 0; at < text_.size();) {
            at = visit(at);
        }
        std::ranges::stable_sort(mutants_, {}, &Mutant::offset);
        return std::move(mutants_);
    }

  private:
    using Kind = VerilogToken::Kind;

    void add(MutationKind kind, std::size_t first, std::size_t end, const std::string& replacement) {
        if (first < end && end <= text_.size()) {
            Mutant mutant = text_.replaced(kind, first, end, replacement);
            if (mutant.name.from != mutant.name.to) {
                mutants_.push_back(std::move(mutant));
            }
        }
    }

    /// Looks at a token outside expressions, and returns the next to look at.
    std::size_t visit(std::size_t at) {
        const bool opens = text_.is(at + 1, "(");
        const std::size_t close = text_.partner(at + 1);
        if (text_.is(at, kChecks)) {
            return after_check(at);
        }
        if (text_.is(at, "property sequence covergroup")) {
            return text_.find(at, "endproperty endsequence endgroup") + 1;
        }
        if (text_.is(at, "typedef import bind")) {
            return text_.find(at, ";") + 1;
        }
        if (text_.is(at, "parameter")) {  // Whoever uses the module sets it
            return text_.find(at + 1, "; localparam");
        }
        if (text_.is(at, "[")) {
            return text_.after(at);
        }
        if (opens && (text_.is(at, "@") || text_.is(at, Kind::Macro))) {
            return close + 1;
        }
        if (opens && text_.is(at, "if")) {
            if (!text_.is(close + (text_.is(close + 1, "begin") ? 2 : 1), kChecks)) {
                force_condition(at + 2, close);
                mutate_expression(at + 2, close);
            }
            return close + 1;
        }
        if (opens && text_.is(at, "for")) {  // A change of the step would seldom end
            const std::size_t first = text_.find(at + 2, ";");
            mutate_expression(at + 2, text_.find(first + 1, ";"));
            return close + 1;
        }
        if (opens && (text_.is(at, "case casez casex while repeat") || text_.is(at - 1, "."))) {
            mutate_expression(at + 2, close);
            return close + 1;
        }
        if (text_.is(at, "return") || text_.is(at, kAssignments)) {
            const std::size_t end = text_.find(at + 1, "; ,");
            if (!text_.is(at, "return")) {
                mutate_assignment(at, end);
            }
            mutate_expression(at + 1, end);
            return end;
        }
        return at + 1;
    }

    /// With the statements that an assertion runs when it holds or fails.
    [[nodiscard]] std::size_t after_check(std::size_t at) const {
        const bool is_task = text_[at].starts_with('$');
        do {
            at = text_.find(at + 1, "; begin");
            for (u32 depth = text_.is(at, "begin") ? 1 : 0; depth > 0 && at < text_.size();) {
                at = text_.find(at + 1, "begin end");
                depth = text_.is(at, "begin") ? depth + 1 : depth - 1;
            }
        } while (text_.is(++at, "else") && !is_task);
        return at;
    }

    [[nodiscard]] std::size_t start_of_target(std::size_t assignment) const {
        std::size_t at = assignment - 1;
        while (text_.is(at, "]") || text_.is(at - 1, ".")) {
            at = text_.is(at, "]") ? text_.partner(at) - 1 : at - 2;
        }
        return std::min(text_.partner(at), assignment);
    }

    void mutate_assignment(std::size_t assignment, std::size_t end) {
        const std::size_t start = start_of_target(assignment);
        const bool follows_label = text_.is(start - 2, ":") && text_.is(start - 3, "begin end");
        if (text_.is(start - 1, "assign")) {
            add(MutationKind::Statement, assignment + 1, end, "'0");
        } else if (text_.is(end, ";") && (text_.is(start - 1, kBeforeStatement) || follows_label)) {
            add(MutationKind::Statement, start, end + 1, "begin end");
        } else {
            return;  // A declaration
        }
        mutate_expression(start, assignment);
    }

    void force_condition(std::size_t first, std::size_t end) {
        add(MutationKind::Condition, first, end, "1'b1");
        add(MutationKind::Condition, first, end, "1'b0");
    }

    [[nodiscard]] std::size_t start_of_condition(std::size_t question, std::size_t first) const {
        std::size_t at = question;
        while (at > first && !text_.is(at - 1, "( [ { , ? : = ;")) {
            at = text_.partner(at - 1);
        }
        return at;
    }

    /// Whether the token starts a part-select's bounds or width, a cast's size or a replication's count.
    [[nodiscard]] std::optional<std::size_t> end_of_width(std::size_t at) const {
        if (text_.is(at, "[") && !text_.is(at - 1, "{ ,") && text_.is(text_.find(at + 1, ": ?"), ":")) {
            return text_.partner(at);
        }
        if (text_.is(at, "+: -:")) {
            return text_.find(at, "]");
        }
        if (text_.is(text_.after(at), "' {") && (text_.is(at, Kind::Number) || text_.is(at, "("))) {
            return text_.partner(at);
        }
        return std::nullopt;
    }

    void mutate_expression(std::size_t first, std::size_t end) {
        for (std::size_t at = first; at < std::min(end, text_.size()); ++at) {
            if (const auto width = end_of_width(at)) {
                at = std::max(at, *width);
            } else if (text_.is(at, Kind::Number)) {
                if (const auto flipped = with_lowest_bit_flipped(text_[at])) {
                    add(MutationKind::Constant, at, at + 1, *flipped);
                }
            } else if (text_.is(at, "?")) {
                force_condition(start_of_condition(at, first), at);
            } else if (at > first && (!text_.is(at - 1, Kind::Symbol) || text_.is(at - 1, ") ] }"))) {
                swap_operator(at, kBinarySwaps);
            } else {
                swap_operator(at, kUnarySwaps);
            }
        }
    }

    void swap_operator(std::size_t at, std::span<const Swap> swaps) {
        if (const auto swap = std::ranges::find(swaps, text_[at], &Swap::first); swap != swaps.end()) {
            add(MutationKind::Operator, at, at + 1, swap->second);
        }
    }

    const VerilogText& text_;
    std::vector<Mutant> mutants_;
};

}  // namespace

std::vector<Mutant> verilog_mutants(const std::string& file, std::string_view source,
                                    std::set<std::string>& defines) {
    const VerilogText text(source, defines);
    std::vector<Mutant> mutants = VerilogMutator(text).mutants();
    for (Mutant& mutant : mutants) {
        mutant.name.file = file;
    }
    return mutants;
}

}  // namespace stormsim
