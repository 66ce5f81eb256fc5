#pragma once

#include "models/base/parameter.h"
#include "models/base/units.h"

namespace stormsim {

enum class InitialState : u8 { Zero, Ones, Random };

/// How hard RTL is driven. None of it touches a block that runs on the model.
struct PressureConfig {
    STORMSIM_RECORD(PressureConfig);
    STORMSIM_PARAMETER(double, stall, 0, .min = 0, .max = 0.9,
                       .meaning = "Chance in each cycle that the other end of an RTL channel holds back",
                       .source = "assumed");
    STORMSIM_PARAMETER(InitialState, initial_state, InitialState::Random,
                       .choices = {"zero", "ones", "random"},
                       .meaning = "What registers and memories of the RTL hold before reset",
                       .source = "assumed");
    STORMSIM_PARAMETER(u32, resets, 0, .min = 0, .max = 8,
                       .meaning = "Times that each piece of RTL is reset in the middle of its work",
                       .source = "assumed");
    STORMSIM_PARAMETER(Cycles, watchdog, 100'000_cycles, .min = 100_cycles, .max = 1'000'000'000_cycles,
                       .meaning = "Cycles for which RTL may be busy without taking an input",
                       .source = "assumed: fifty times the longest handler");
};

}  // namespace stormsim
