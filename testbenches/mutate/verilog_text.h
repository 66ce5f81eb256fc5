#pragma once

#include "testbenches/mutate/mutant.h"
#include "testbenches/mutate/verilog_tokens.h"

namespace stormsim {

/// A source's design tokens, with their brackets matched. Any index is allowed: beyond the ends lies an
/// empty symbol.
class VerilogText {
  public:
    VerilogText(std::string_view source, std::set<std::string>& defines);

    [[nodiscard]] std::size_t size() const { return tokens_.size(); }
    [[nodiscard]] std::string_view operator[](std::size_t at) const {
        return at < size() ? tokens_[at].text : "";
    }
    [[nodiscard]] bool is(std::size_t at, VerilogToken::Kind kind) const {
        return at < size() && tokens_[at].kind == kind;
    }
    /// Whether the token is one of `words`, which spaces separate.
    [[nodiscard]] bool is(std::size_t at, std::string_view words) const;

    /// The other end of a bracket, and otherwise the token itself.
    [[nodiscard]] std::size_t partner(std::size_t at) const { return at < size() ? partners_[at] : at; }
    /// What follows the token, or all that its bracket holds.
    [[nodiscard]] std::size_t after(std::size_t at) const { return std::max(at, partner(at)) + 1; }
    /// The first of `words` from `at` on and outside further brackets, or the bracket that closes around
    /// `at`.
    [[nodiscard]] std::size_t find(std::size_t at, std::string_view words) const;

    /// The mutant that has `replacement` in place of the tokens from `first` to before `end`.
    [[nodiscard]] Mutant replaced(MutationKind kind, std::size_t first, std::size_t end,
                                  const std::string& replacement) const;

  private:
    [[nodiscard]] const char* gap_before(std::size_t at) const;
    [[nodiscard]] std::string spelling(std::size_t first, std::size_t end) const;

    std::string_view source_;
    std::vector<VerilogToken> tokens_;
    std::vector<std::size_t> partners_;
};

}  // namespace stormsim
