// Runs each case of an i40iw event, and reads the event from the AEQ in host memory.

#include "testbenches/conformance/intel_cases.h"

namespace stormsim::conformance {
namespace {

class IntelProvocation : public testing::Test {
  public:
    explicit IntelProvocation(const IntelCase& own) : case_(own) {}

    void TestBody() override {
        SystemConfig config = Bench::default_config();
        config.nodes[0].personality = Personality::I40iw;
        // The unit of the context's keep-alive interval, and the number of probes, are the function's.
        config.tcp.keep_alive_interval = 1s;
        const auto borrowed = std::ranges::find(all_cases(), case_.test, &Case::name);
        ASSERT_TRUE(case_.provoke || borrowed != all_cases().end());
        const bool lock_step = case_.provoke || borrowed->lock_step;
        Bench::run(
            config,
            [&](Bench& bench) {
                (case_.provoke ? case_.provoke : borrowed->provoke)(bench);
                Testbed::sleep(Bench::kSettle);
                std::vector<u32> codes;
                std::ranges::transform(bench.intel.events(), std::back_inserter(codes),
                                       &IntelWatch::Event::code);
                EXPECT_THAT(codes, testing::Contains(case_.code));
            },
            lock_step);
    }

  private:
    const IntelCase& case_;
};

[[maybe_unused]] const bool kIntelRegistered = [] {
    for (const IntelCase& each : intel_cases()) {
        testing::RegisterTest("IntelEvents", each.test.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                              [&each] { return new IntelProvocation(each); });
    }
    return true;
}();

}  // namespace
}  // namespace stormsim::conformance
