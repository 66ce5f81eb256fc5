// Runs each case. One that names a terminate code runs again with the vendor's codes switched on.

#include <set>

#include "testbenches/conformance/cases.h"

namespace stormsim::conformance {

const Cases& all_cases() {
    static const Cases kAll =
        joined({queue_cases(), key_cases(), peer_cases(), connection_cases(), port_cases()});
    return kAll;
}

namespace {

using everest::Event;
using Elements = std::vector<Bench::Bytes64>;

template <class Field>
std::set<u32> values_of(const Elements& elements, Field field) {
    std::set<u32> values;
    for (const auto& element : elements) {
        values.insert(field.get(element.data()));
    }
    return values;
}

Elements events_where(const Bench& bench, const std::function<bool(u8 type, u8 code)>& wanted) {
    Elements found = bench.events;
    std::erase_if(found, [&](const auto& each) {
        return !wanted(Event::type.get(each.data()), Event::code.get(each.data()));
    });
    return found;
}

u32 terminate_heard(const Bench& bench) {
    const std::vector<u8> payload = bench.peer.value().terminate();
    return payload.empty() ? kNoTerminate : payload.at(0) * 256U + payload.at(1);
}

/// `about` is what the last event among the facts matched.
std::set<u32> seen_of(const Fact& fact, const Bench& bench, Elements& about) {
    std::set<u32> seen;
    switch (fact.kind) {
        case Kind::Opcode: return {bench.opcodes.begin(), bench.opcodes.end()};
        case Kind::Ramrod:
            for (const Bench::SeenRamrod& ramrod : bench.ramrods) {
                seen.insert(ramrod.command);
            }
            return seen;
        case Kind::Event:
            about = events_where(bench, [&](u8 type, u8 code) { return type != 2 && code == fact.number; });
            return values_of(events_where(bench, [](u8 type, u8) { return type != 2; }), Event::code);
        case Kind::Completion: return values_of(bench.cqes(), everest::Cqe::status);
        case Kind::Terminate: return {terminate_heard(bench)};
        case Kind::EventType: return values_of(about, Event::type);
        case Kind::Source: return values_of(about, Event::source);
        case Kind::Queue: return values_of(about, Event::queue);
        default: return {bench.measured.at(fact.name)};
    }
}

class Provocation : public testing::Test {
  public:
    Provocation(const Case& own, TerminateCodes codes) : case_(own), codes_(codes) {}

    void TestBody() override {
        SystemConfig config = Bench::default_config();
        config.iwarp.terminate_codes = codes_;
        if (case_.configure) {
            case_.configure(config);
        }
        Bench::run(
            config,
            [this](Bench& bench) {
                case_.provoke(bench);
                Testbed::sleep(Bench::kSettle);
                check(bench);
            },
            case_.lock_step);
    }

  private:
    void check(const Bench& bench) const {
        Elements about = bench.events;
        std::set<u32> unlisted =
            values_of(events_where(bench, [](u8 type, u8) { return type == 1; }), Event::code);
        for (const Fact& fact : case_.facts) {
            const bool by_default = fact.kind == Kind::Terminate && codes_ == TerminateCodes::Rfc;
            EXPECT_THAT(seen_of(fact, bench, about),
                        testing::Contains(by_default ? fact.by_default : fact.number))
                << fact.name;
            if (fact.kind == Kind::Event) {
                unlisted.erase(fact.number);
            }
        }
        EXPECT_THAT(unlisted, testing::IsEmpty()) << "error events that the case does not list";
    }

    const Case& case_;
    TerminateCodes codes_;
};

[[maybe_unused]] const bool kRegistered = [] {
    for (const Case& each : all_cases()) {
        const auto add = [&each](const char* suite, TerminateCodes codes) {
            testing::RegisterTest(suite, each.name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                                  [&each, codes] { return new Provocation(each, codes); });
        };
        add("Conformance", TerminateCodes::Rfc);
        if (std::ranges::count(each.facts, Kind::Terminate, &Fact::kind) != 0) {
            add("ConformanceWithVendorCodes", TerminateCodes::Vendor);
        }
    }
    return true;
}();

}  // namespace
}  // namespace stormsim::conformance
