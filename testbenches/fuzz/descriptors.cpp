#include "testbenches/fuzz/descriptors.h"

namespace stormsim::fuzz::descriptors {

void check(Input input) {
    Draw draw(input);
    switch (draw.take<Part>()) {
        case Part::WorkRing: check_work_ring(draw); break;
        case Part::Hmc: check_hmc(draw); break;
        default: check_commands(draw); break;
    }
}

void seed(Seeds& seeds) {
    seed_work_rings(seeds);
    seed_commands(seeds);
    seed_hmc(seeds);
    // Sizes and counts are mostly powers of two.
    for (const u32 shift : {3, 5, 6, 8, 12, 15, 16, 21, 31}) {
        const u32 word = 1U << shift;
        seeds.words.emplace_back(reinterpret_cast<const char*>(&word), sizeof word);
    }
}

}  // namespace stormsim::fuzz::descriptors
