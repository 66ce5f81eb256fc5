// libFuzzer's way into the target that STORMSIM_FUZZ_TARGET names.

#include "testbenches/fuzz/entry.h"

namespace stormsim::fuzz::STORMSIM_FUZZ_TARGET {

void seed(Seeds& seeds);
/// Aborts if a property does not hold. An exception that escapes is a finding too.
void check(Input input);

}  // namespace stormsim::fuzz::STORMSIM_FUZZ_TARGET

// NOLINTBEGIN(readability-identifier-naming)

/// `--seeds=FOLDER` writes seeds and a dictionary before libFuzzer looks for them. It ignores such options.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
    constexpr std::string_view kOption = "--seeds=";
    for (int index = 1; index < *count; ++index) {
        if (const std::string_view argument = (*arguments)[index]; argument.starts_with(kOption)) {
            stormsim::fuzz::write_seeds(stormsim::fuzz::STORMSIM_FUZZ_TARGET::seed,
                                        argument.substr(kOption.size()));
        }
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const stormsim::u8* data, std::size_t size) {
    stormsim::fuzz::STORMSIM_FUZZ_TARGET::check({data, size});
    return 0;
}

// NOLINTEND(readability-identifier-naming)
