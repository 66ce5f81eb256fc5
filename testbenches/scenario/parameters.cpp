#include "testbenches/scenario/parameters.h"

#include <algorithm>
#include <type_traits>

#include "testbenches/scenario/added_choices.h"

namespace stormsim {
namespace {

template <class T>
constexpr bool kIsOptional = false;
template <class T>
constexpr bool kIsOptional<std::optional<T>> = true;

template <class T>
concept Counted = requires(T quantity) {
    quantity.count();
};

template <class T>
Value to_value(const T& member) {
    if constexpr (kIsOptional<T>) {
        return member ? to_value(*member) : Value();
    } else if constexpr (std::is_same_v<T, std::string>) {
        return member.empty() ? Value() : Value(member);
    } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>) {
        return member;
    } else if constexpr (Counted<T>) {
        return static_cast<u64>(member.count());
    } else {
        return static_cast<u64>(member);
    }
}

template <class T>
T from_value(const Value& value) {
    if (std::holds_alternative<std::monostate>(value)) {
        return T{};
    }
    if constexpr (kIsOptional<T>) {
        return from_value<typename T::value_type>(value);
    } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, bool> ||
                         std::is_same_v<T, double>) {
        return std::get<T>(value);
    } else {
        return static_cast<T>(std::get<u64>(value));
    }
}

template <class T>
void describe_type(Parameter& parameter) {
    if constexpr (kIsOptional<T>) {
        parameter.may_be_auto = true;
        describe_type<typename T::value_type>(parameter);
    } else if constexpr (std::is_same_v<T, std::string>) {
        parameter.kind = Parameter::Kind::Path;
    } else if constexpr (std::is_same_v<T, bool>) {
        parameter.kind = Parameter::Kind::Flag;
    } else if constexpr (std::is_same_v<T, double>) {
        parameter.kind = Parameter::Kind::Fraction;
    } else if constexpr (std::is_enum_v<T> || std::is_same_v<T, WorkloadOp>) {
        parameter.kind = Parameter::Kind::Choice;
    } else if constexpr (std::is_same_v<T, Bytes>) {
        parameter.dimension = Dimension::Size;
    } else if constexpr (std::is_same_v<T, Cycles>) {
        parameter.dimension = Dimension::ClockCycles;
    } else if constexpr (std::is_same_v<T, BitRate>) {
        parameter.dimension = Dimension::DataRate;
    } else if constexpr (std::is_same_v<T, Frequency>) {
        parameter.dimension = Dimension::ClockRate;
    } else if constexpr (std::is_same_v<T, Duration>) {
        parameter.dimension = Dimension::Time;
    } else {
        static_assert(std::is_unsigned_v<T>, "scenarios cannot hold this type");
    }
}

/// Goes through groups, and calls `visit(key, member, details)` on each parameter.
template <class Visitor>
struct Walker {
    Visitor& visit;
    std::string prefix;

    template <class T>
    void operator()(const char* name, T& member, const ParameterDetails<T>& details) const {
        visit(prefix + name, member, details);
    }

    template <reflect::Record Group>
    void operator()(const char* name, Group& group) const {
        const Walker inner{visit, prefix + name + '.'};
        reflect::for_each_member<Group>([&](const char* member_name, auto member, const auto&... details) {
            inner(member_name, group.*member, details...);
        });
    }
};

struct Assigner {
    const Values& values;

    template <class T>
    void operator()(const std::string& key, T& member, const ParameterDetails<T>& /*details*/) const {
        if (const auto found = values.find(key); found != values.end()) {
            member = from_value<T>(found->second);
        }
    }
};

std::string_view group_of(std::string_view key) { return key.substr(0, key.find('.')); }

struct Describer {
    std::vector<Parameter> list;
    bool per_node = false;

    template <class T>
    void operator()(const std::string& key, const T& member, const ParameterDetails<T>& details) {
        Parameter parameter{.key = key,
                            .per_node = per_node,
                            .power_of_two = details.power_of_two,
                            .initial = to_value(member),
                            .min = to_value(details.min),
                            .max = to_value(details.max),
                            .choices = {details.choices.begin(), details.choices.end()},
                            .meaning = std::string(details.meaning),
                            .source = std::string(details.source)};
        describe_type<T>(parameter);
        const auto last_of_group = std::find_if(list.rbegin(), list.rend(), [&](const Parameter& other) {
            return group_of(other.key) == group_of(key);
        });
        list.insert(last_of_group == list.rend() ? list.end() : last_of_group.base(), std::move(parameter));
    }
};

std::vector<Parameter> describe_all() {
    SystemConfig system;
    StormFiles files;
    Describer describer;
    const Walker<Describer> walker{describer};
    for_each_global_key(system, walker);
    describer.per_node = true;
    for_each_node_key(system.nodes[0], walker);
    describer.per_node = false;
    walker("storm", files);
    return std::move(describer.list);
}

std::vector<std::string> list_names() {
    std::vector<std::string> names;
    for (const Parameter& parameter : parameters()) {
        const std::string& key = parameter.key;
        for (std::size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
            if (std::find(names.begin(), names.end(), key.substr(0, dot)) == names.end()) {
                names.push_back(key.substr(0, dot));
            }
        }
        names.push_back(key);
    }
    return names;
}

std::vector<Parameter>& all_parameters() {
    static std::vector<Parameter> all = describe_all();
    return all;
}

}  // namespace

const std::vector<Parameter>& parameters() { return all_parameters(); }

u64 add_choice(std::string_view key, const std::string& name) {
    std::vector<std::string>& choices = std::ranges::find(all_parameters(), key, &Parameter::key)->choices;
    choices.push_back(name);
    return choices.size() - 1;
}

const Parameter* find_parameter(std::string_view key) {
    const auto& all = parameters();
    const auto found = std::find_if(all.begin(), all.end(), [&](const Parameter& p) { return p.key == key; });
    return found == all.end() ? nullptr : &*found;
}

const std::vector<std::string>& keys_and_groups() {
    static const std::vector<std::string> kAll = list_names();
    return kAll;
}

void assign(SystemConfig& config, const Values& values) {
    Assigner assigner{values};
    for_each_global_key(config, Walker<Assigner>{assigner});
}

void assign(NodeConfig& config, const Values& values) {
    Assigner assigner{values};
    for_each_node_key(config, Walker<Assigner>{assigner});
}

void assign(StormFiles& files, const Values& values) {
    Assigner assigner{values};
    Walker<Assigner>{assigner}("storm", files);
}

}  // namespace stormsim
