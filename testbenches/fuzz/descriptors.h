#pragma once

// The three kinds of descriptor that the chip reads from host memory. Each has a file of its own.

#include "testbenches/fuzz/target.h"

namespace stormsim::fuzz::descriptors {

/// An input's first byte.
enum class Part : u8 { WorkRing, Commands, Hmc };

void check_work_ring(Draw draw);
void check_commands(Draw draw);
void check_hmc(Draw draw);

void seed_work_rings(Seeds& seeds);
void seed_commands(Seeds& seeds);
void seed_hmc(Seeds& seeds);

/// Appends a descriptor of `bytes`, which `fill` gets as aligned zeros.
template <class Filler>
void put_descriptor(std::vector<u8>& input, u32 bytes, Filler fill) {
    std::vector<u8> descriptor(bytes);
    fill(descriptor.data());
    input.insert(input.end(), descriptor.begin(), descriptor.end());
}

}  // namespace stormsim::fuzz::descriptors
