#include "tlm/storm/cost_table.h"

#include <gmock/gmock.h>

#include "models/base/input_error.h"
#include "models/base/random.h"
#include "models/context/messages.h"
#include "tlm/storm/model_core.h"

namespace stormsim {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

CostKey key(u32 branches, u32 loops = 0, u32 words = 0) {
    return {StormId::C, ObjectType::Cq, kKindOf<Completion>, branches, loops, words, loops, 2 * loops};
}

CostTable small_table() {
    CostTable table(ImageHash{0xabc});
    table.add(key(5, 1, 3), {4, 403});
    table.add(key(~0U), {1, 60});
    return table;
}

TEST(CostTable, ChargesTheMeanOfMergedSamples) {
    CostTable table = small_table();
    EXPECT_EQ(table.cost(key(5, 1, 3)).cycles, 101_cycles);
    CostTable other(table.image());
    other.add(key(5, 1, 3), {1, 197});
    table.merge(other);
    EXPECT_EQ(table.cost(key(5, 1, 3)).cycles, 120_cycles);
    EXPECT_TRUE(table.cost(key(5, 1, 3)).calibrated);
    EXPECT_THROW(table.merge(CostTable(ImageHash{1})), InputError);
}

TEST(CostTable, EstimatesFromTheNearestRowsOfTheSameHandler) {
    CostTable table;
    for (const u32 loops : {1, 2, 4}) {
        for (const u32 words : {0, 8}) {
            table.add(key(1, loops, words), {1, 50 + 90 * loops + 3 * words});
        }
    }
    table.add(key(6, 1), {1, 500});
    EXPECT_EQ(table.cost(key(1, 3, 5)).cycles, Cycles(50 + 90 * 3 + 3 * 5));
    EXPECT_EQ(table.cost(key(1, 9, 30)).cycles, Cycles(50 + 90 * 9 + 3 * 30));
    EXPECT_EQ(table.cost(key(14, 2)).cycles, Cycles(500 + 90));
    EXPECT_FALSE(table.cost(key(1, 3, 5)).calibrated);

    CostKey other_handler = key(1, 1);
    other_handler.storm = StormId::X;
    EXPECT_EQ(table.cost(other_handler).cycles, CostTable::kFlatEstimate);
    EXPECT_FALSE(table.cost(other_handler).calibrated);
}

TEST(CostTable, ReadsWhatItWrites) {
    const std::string text = small_table().to_json();
    EXPECT_THAT(text, HasSubstr("\n[\"cstorm\",\"cq\",\"Completion\",5,1,3,1,2,4,403],\n"));
    EXPECT_EQ(CostTable::from_json(text, "costs.json"), small_table());
    EXPECT_EQ(CostTable::from_json("\xef\xbb\xbf// mine\r\n" + text, "costs.json"), small_table());
    EXPECT_EQ(CostTable::from_json(CostTable().to_json(), "costs.json"), CostTable());
    EXPECT_EQ(*CostTable::load(STORMSIM_SOURCE_DIR "/vectors/calibration/storm_costs.json"),
              *CostTable::built_in());
}

TEST(CostTable, SaysWhatIsWrongWithAFile) {
    const std::array<const char*, 3> cases[] = {
        {"403", "4o3", "line 6"},
        {"\"version\": 1", "\"version\": 2", "\"version\" is 2"},
        {"\"rows\"", "\"lines\"", "not a cost table"},
        {"0abc", "0xyz", "sixteen hexadecimal digits"},
        {"\"loops\"", "\"laps\"", "\"columns\" must be"},
        {"cstorm", "zstorm", "row 1: unknown storm \"zstorm\""},
        {"\"cq\"", "3", "row 1: unknown object 3"},
        {"Completion", "Complete", "row 1: unknown message \"Complete\""},
        {",4,403", ",403", "row 1: expected a list of 10 values"},
        {",4,403", ",0,403", "row 1: samples must be a whole number from 1"},
        {",403", ",-403", "row 1: total_cycles must be"},
        {"4294967295", "4294967296", "row 2: branches must be"},
        {"\"cq\"", "[[[]]]", "unknown object array"},
    };
    for (const auto& [from, to, cause] : cases) {
        std::string text = small_table().to_json();
        text.replace(text.find(from), std::string_view(from).size(), to);
        EXPECT_THAT([&] { CostTable::from_json(text, "costs.json"); },
                    ThrowsMessage<InputError>(AllOf(StartsWith("costs.json: "), HasSubstr(cause))));
    }
}

TEST(ModelCore, RemembersExactlyWhatTheTableSays) {
    const auto table = std::make_shared<CostTable>(small_table());
    ModelCore core(StormId::C, table);
    Random random(1, Random::Stream::Test);
    const auto below = [&](u32 bound) { return static_cast<u32>(random.below(bound)); };
    for (int count = 0; count < 20000; ++count) {
        // More keys than the core has room for
        const CostKey wanted = count % 2 == 0 ? key(5, 1, 3) : key(below(8), below(16), below(64));
        ASSERT_EQ(core.cost(wanted).cycles, table->cost(wanted).cycles);
        ASSERT_EQ(core.cost(wanted).calibrated, table->cost(wanted).calibrated);
    }
}

}  // namespace
}  // namespace stormsim
