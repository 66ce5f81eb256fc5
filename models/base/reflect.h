#pragma once

// Lets a struct list its own members, so that layouts, bit fields, parameters and statistics are each
// declared once. Every member macro adds an overload keyed by its source line, and `for_each_member`
// tries the lines that follow STORMSIM_RECORD.

namespace stormsim::reflect {

template <int Number>
struct Line {};

/// A record may span this many source lines.
inline constexpr int kMostLines = 128;

template <class T>
concept Record = requires {
    T::kRecordLine;
};

template <class T, int First, int Count, class Visitor>
constexpr void visit_lines(Visitor& visitor) {
    if constexpr (Count > 1) {
        visit_lines<T, First, Count / 2>(visitor);
        visit_lines<T, First + Count / 2, Count - Count / 2>(visitor);
    } else if constexpr (requires { T::has_member(Line<First>{}); }) {
        T::template describe_member<T>(Line<First>{}, visitor);
    }
}

/// Calls `visitor(name, pointer to member, details...)` for each member, in order of declaration.
template <Record T, class Visitor>
constexpr void for_each_member(Visitor visitor) {
    visit_lines<T, T::kRecordLine, kMostLines>(visitor);
}

}  // namespace stormsim::reflect

#define STORMSIM_RECORD(Name)                         \
    static constexpr const char* kRecordName = #Name; \
    static constexpr int kRecordLine = __LINE__

#define STORMSIM_DESCRIBE_MEMBER(name, ...)                                                        \
    template <class Self, class Visitor>                                                           \
    static constexpr void describe_member(::stormsim::reflect::Line<__LINE__>, Visitor& visitor) { \
        visitor(#name, &Self::name __VA_OPT__(, ) __VA_ARGS__);                                    \
    }                                                                                              \
    static void has_member(::stormsim::reflect::Line<__LINE__>)

/// A member with no further details: a field of a layout, or a group of parameters or statistics.
#define STORMSIM_FIELD(Type, name) \
    Type name;                     \
    STORMSIM_DESCRIBE_MEMBER(name)

#define STORMSIM_ARRAY(Type, name, count) \
    Type name[count];                     \
    STORMSIM_DESCRIBE_MEMBER(name)
