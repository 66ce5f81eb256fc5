#include "testbenches/mutate/mutant.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "models/base/random.h"
#include "models/io/input_file.h"

namespace stormsim {

const char* name_of(MutationKind kind) {
    constexpr const char* kNames[] = {"operator", "constant", "condition", "statement"};
    return kNames[raw(kind)];
}

std::string MutantName::id() const {
    constexpr std::size_t kDigits = 10;
    return sha256(fmt::format("{}\n{}\n{}\n{}\n{}", block, file, from, to, occurrence)).substr(0, kDigits);
}

std::string Mutant::place() const {
    return line != 0 ? fmt::format("{}:{}", name.file, line) : fmt::format("{} at {:#x}", name.file, address);
}

std::string Mutant::applied_to(std::string contents) const {
    return contents.replace(offset, length, replacement);
}

void complete_names(std::vector<Mutant>& mutants, const std::string& block) {
    std::map<std::string, u32> seen;
    for (Mutant& mutant : mutants) {
        MutantName& name = mutant.name;
        name.block = block;
        name.occurrence = ++seen[name.file + '\n' + name.from + '\n' + name.to];
    }
}

void shuffle_mutants(std::vector<Mutant>& mutants, u64 seed) {
    std::multimap<u64, Mutant> by_rank;
    for (Mutant& mutant : mutants) {
        const u64 name = std::stoull(mutant.name.id(), nullptr, 16);
        by_rank.emplace(Random(seed, Random::Stream::Mutation, name).next(), std::move(mutant));
    }
    mutants.clear();
    for (auto& [rank, mutant] : by_rank) {
        mutants.push_back(std::move(mutant));
    }
}

}  // namespace stormsim
