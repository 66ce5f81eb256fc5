// The input is a file of message sizes.

#include <cmath>
#include <optional>

#include "testbenches/fuzz/target.h"
#include "testbenches/workload/size_distribution.h"
#include "testbenches/workload/workload_config.h"

namespace stormsim::fuzz::distribution {
namespace {

constexpr const char* kName = "sizes.txt";
constexpr u32 kSteps = 32;

std::optional<SizeDistribution> parse(std::string_view text) {
    try {
        return SizeDistribution::parse(text, kName);
    } catch (const InputError& error) {
        require_place(error, kName);
        return std::nullopt;
    }
}

/// At even steps from the first fraction to the last.
std::vector<u32> quantiles_of(const SizeDistribution& sizes) {
    std::vector<u32> quantiles;
    for (u32 step = 0; step <= kSteps; ++step) {
        quantiles.push_back(sizes.quantile(std::min(double{1} * step / kSteps, std::nextafter(1.0, 0.0))));
    }
    return quantiles;
}

}  // namespace

void check(Input input) {
    const std::optional<SizeDistribution> sizes = parse(text_of(input));
    const std::optional<SizeDistribution> saved = parse(saved_on_windows(text_of(input)));
    require(sizes.has_value() == saved.has_value(),
            "how a file was saved does not decide whether it is read");
    if (!sizes) {
        return;
    }
    const std::vector<u32> quantiles = quantiles_of(*sizes);
    require(quantiles == quantiles_of(*saved) && sizes->mean() == saved->mean(),
            "how a file was saved does not change its sizes");
    require(std::is_sorted(quantiles.begin(), quantiles.end()), "quantiles do not fall");
    require(sizes->largest() <= kLargestMessage.count() && quantiles.back() <= sizes->largest() &&
                sizes->size_of(input.size(), 0) <= sizes->largest(),
            "no size is above the largest, nor that above the largest message");

    // Sums over the steps' lower and upper ends bracket the integral, but for rounding to bytes.
    double lower = 0;
    double upper = 0;
    for (u32 step = 0; step < kSteps; ++step) {
        lower += quantiles[step];
        upper += quantiles[step + 1];
    }
    require(sizes->mean() >= lower / kSteps - 1.001 && sizes->mean() <= upper / kSteps + 1.001,
            "the mean is that of the quantiles");
}

void seed(Seeds& seeds) {
    seeds.add_vectors("scenarios", "sizes.txt");
    seeds.inputs.insert(seeds.inputs.end(), {"64 1\n", "# bytes, share\n10, 0.25\n10, 0.5\n\n1e6, 1.0\n"});
    seeds.add_text_words();
    seeds.words.insert(seeds.words.end(), {" 1\n", " 100\n", "1073741824", "0.9999999"});
}

}  // namespace stormsim::fuzz::distribution
