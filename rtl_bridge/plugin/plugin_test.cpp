// Manifests, settings and wiring, none of which needs Verilator.

#include <gmock/gmock.h>

#include <array>

#include "models/base/input_error.h"
#include "models/context/describe.h"
#include "models/io/scratch_folder.h"
#include "rtl_bridge/choice.h"
#include "rtl_bridge/plugin/port_list.h"
#include "rtl_bridge/plugin/recipe.h"
#include "rtl_bridge/plugin/wiring.h"

namespace stormsim::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class ManifestTest : public ::testing::Test {
  protected:
    Manifest read(const std::string& members, const std::string& block = "hmc") const {
        folder.write("rtl/a.sv", "module a; endmodule");
        return read_manifest(folder.write(
            "m.json",
            R"({"block": ")" + block + R"(", "top": "a", "sources": ["rtl/a.sv"])" + members + "}"));
    }

    ScratchFolder folder;
};

TEST_F(ManifestTest, NamesThePlaceAndTheCauseOfAMistake) {
    const std::pair<const char*, const char*> cases[] = {
        {R"(, "version": 2)", "m.json:1: version: this program reads version 1"},
        {",\n\"verilator_flag\": []",
         "m.json:2: verilator_flag: \"verilator_flag\" is not a key of a manifest; the nearest is "
         "verilator_flags"},
        {R"(, "reset": "rst")", "say when it is active"},
        {R"(, "reset": {"port": "rst"})", "add \"active\""},
        {R"(, "reset": {"port": "rst", "active": 1})", "high or low"},
        {R"(, "ports": ["a"])", "must be an object"},
        {R"(, "clock": ["a"])", "must be a single value"},
        {R"(, "ports": {"idel": "a"})", "not a signal of hmc; the nearest is idle"},
        {R"(, "tie": {"a": -1})", "not a whole number"},
        {R"(, "defines": {"FAST": false})", "leave the macro out"},
        {R"(, "settings": {"hmc.way": 4})", "the nearest is hmc.ways"},
        {R"(, "settings": {"hmc.ways": {"param": "W"}})", "a setting has parameter, port"},
        {R"(, "settings": {"hmc.ways": {"parameter": "W", "fixed": 4}})", "give one of"},
        {R"(, "handler": "complete")", "a handler's block is one storm"},
        {R"(, "isa": "rv32im")", "this is for a storm"},
        {R"(, "directory": "elsewhere")", "rtl/a.sv: cannot read the file"},
    };
    for (const auto& each : cases) {
        EXPECT_THAT([&] { return read(each.first); }, ThrowsMessage<InputError>(HasSubstr(each.second)));
    }
    EXPECT_THAT([&] { return read("", "pcie"); },
                ThrowsMessage<InputError>(HasSubstr("is none of storms, tstorm")));
    EXPECT_THAT([&] { return read(R"(, "handler": "completed")", "cstorm"); },
                ThrowsMessage<InputError>(HasSubstr("not a handler of cstorm; the nearest is complete")));
}

TEST_F(ManifestTest, GivesTheRtlTheScenariosSettingsOrRefusesThem) {
    const Manifest manifest = read(R"(, "settings": {"hmc.ways": {"parameter": "Ways", "max": 8},
        "hmc.latency": {"port": "latency_i"}, "hmc.cache_size": 4096})");
    const auto settings = [&](HmcConfig hmc) { return settings_for(manifest, {.hmc = hmc}, {}); };
    const RtlSettings given = settings({.cache_size = 4_KiB, .ways = 2, .latency = 5_cycles});
    EXPECT_THAT(given.parameters, ElementsAre(std::pair("Ways", 2)));
    EXPECT_THAT(given.straps, ElementsAre(std::pair("latency_i", 5)));

    const std::pair<HmcConfig, const char*> cases[] = {
        {{}, "hmc.cache_size is 65536 in the scenario, and this RTL has 4096"},
        {{.cache_size = 4_KiB, .ways = 16}, "hmc.ways is 16 in the scenario, and this RTL has at most 8"},
        {{.cache_size = 4_KiB, .descriptor_entries = 2}, "this RTL has 256, the default"},
    };
    for (const auto& each : cases) {
        EXPECT_THAT([&] { return settings(each.first); }, ThrowsMessage<InputError>(HasSubstr(each.second)));
    }
}

TEST_F(ManifestTest, ARecipeChangesWithAllThatGoesIntoIt) {
    const auto hash = [&](const std::string& members, const RtlSettings& settings = {},
                          PluginVariant variant = {}) {
        return Recipe(read(members), settings, variant).hash();
    };
    const std::set<std::string> hashes = {hash(""),
                                          hash(R"(, "defines": ["A"])"),
                                          hash(R"(, "verilator_flags": ["-O1"])"),
                                          hash(R"(, "compiler_flags": ["-O1"])"),
                                          hash(R"(, "include_dirs": ["b"])"),
                                          hash("", {.parameters = {{"Ways", 2}}}),
                                          hash("", {}, {.waves = true}),
                                          hash("", {}, {.coverage = true})};
    EXPECT_EQ(hashes.size(), 8);
    EXPECT_EQ(hash(R"(, "clock": "c")", {.straps = {{"latency_i", 3}}}), hash("")) << "wiring needs no build";
}

TEST_F(ManifestTest, NoFlagOverridesTheScenariosSize) {
    const Manifest manifest = read(R"(, "verilator_flags": ["-GWays=4"])");
    EXPECT_EQ(Recipe(manifest, {.parameters = {{"Ways", 2}}}, {}).verilator_arguments.back(), "-GWays=2");
}

TEST_F(ManifestTest, APackageAmongTheSourcesMustBeThePresentOne) {
    Manifest manifest = read("");
    manifest.sources.push_back({"layout.sv", storm_package().text});
    EXPECT_THAT(Recipe(manifest, {}, {}).packages,
                ElementsAre(::testing::Field(&LayoutPackage::name, "hmc_layout_pkg")));
    std::string& text = manifest.sources.back().text;
    text.replace(text.find(storm_package().hash), 16, "0123456789abcdef");
    EXPECT_THAT([&] { Recipe(manifest, {}, {}); },
                ThrowsMessage<InputError>(HasSubstr("layout.sv holds a stale storm_layout_pkg")));
}

TEST_F(ManifestTest, OwnRtlTakesThePlaceOfTheBundledAndIsNeverLeftOutQuietly) {
    const std::array own = {read("", "xstorm"),
                            read(R"(, "handler": "complete", "name": "gates")", "cstorm")};
    const auto names = [&](const std::optional<std::string>& list) {
        std::string text;
        for (const RtlChoice& choice : choose_rtl(list, own)) {
            text += choice.name + (choice.manifest->is_bundled() ? "" : "*") + (choice.named ? "! " : " ");
        }
        return text;
    };
    EXPECT_EQ(names(std::nullopt), "xstorm*! gates*! ");
    EXPECT_EQ(names("Gates, storms"), "tstorm! ustorm! xstorm*! cstorm! gates*! ");
    EXPECT_THAT(names("all"), AllOf(HasSubstr("ustorm xstorm* cstorm "), HasSubstr(" hmc "),
                                    HasSubstr("gates* "), ::testing::Not(HasSubstr("_check"))));
    EXPECT_THAT([&] { return names("storms"); },
                ThrowsMessage<InputError>(HasSubstr("gates, which --rtl leaves out")));
    const std::array twice = {read("", "storms"), read("", "tstorm")};
    EXPECT_THAT([&] { return choose_rtl("all", twice); },
                ThrowsMessage<InputError>(HasSubstr("gives RTL for tstorm too")));
}

struct Sample {
    STORMSIM_RECORD(Sample);
    STORMSIM_FIELD(u16, count);
    STORMSIM_FIELD(u8, flag);
    STORMSIM_FIELD(u8, reserved);
};

TEST(Wiring, ListsEveryPortThatDoesNotFit) {
    const Interface interface {
        .name = "sample", .channels = { {"in", Flow::In, describe<Sample>(), Framing::Keep, 64} }
    };
    Manifest manifest{.file = {"m.json"}, .interface = &interface, .top = "top"};
    std::array<u8, 64> bytes{};
    const auto in = [&](const char* name, unsigned bits) {
        return PluginPort{name, bytes.data(), bits, true};
    };
    std::vector ports = {in("clk_i", 1),      in("rst_ni", 2),    in("in_valid_i", 1), in("in_ready_o", 1),
                         in("in_count_i", 9), in("in_flag_i", 1), in("in_data_i", 24), in("in_keep_i", 4),
                         in("scan", 1),       PluginPort{}};
    EXPECT_THAT([&] { return wire_up(manifest, {}, ports.data()); },
                ThrowsMessage<InputError>(::testing::StrEq(R"(m.json: the ports of top do not fit:
  port rst_ni has width 2, and reset needs 1
  no port "idle_o" for idle; without one, give "settle_cycles"
  port in_ready_o must be an output for in.ready
  port in_count_i has width 9, and in.count needs 16, unless "narrow" lists it
  no port "in_last_i" for in.last
  port in_keep_i has width 4, and in.keep needs 3
  nothing drives input scan; map it in "ports", or "tie" it)")));
}

TEST(PortList, GivesVerilogsNamesAndLeavesOutWhatCannotBeMapped) {
    EXPECT_EQ(
        port_list("    VL_IN8(&a___05Fb,0,0);\n    VL_OUT64(&__SYM__register,40,1);\n    VL_INW(&w,99,0,4);\n"
                  "    VL_IN8((&array)[2],3,0);\n    VL_INOUT8(&pad,0,0);\n"),
        "PORT(a___05Fb, R\"name(a__b)name\", 1, true)\n"
        "PORT(__SYM__register, R\"name(register)name\", 40, false)\n"
        "PORT(w, R\"name(w)name\", 100, true)\n");
}

}  // namespace
}  // namespace stormsim::testing
