#pragma once

#include <initializer_list>
#include <string_view>

#include "models/base/reflect.h"

namespace stormsim {

/// What a user must know about a parameter. Its unit follows from its type.
template <class T>
struct ParameterDetails {
    T min{};  ///< With `max`, the range of a number or quantity
    T max{};
    bool power_of_two = false;
    std::initializer_list<std::string_view> choices{};  ///< Names of an enum's values, from 0 up
    std::string_view meaning;
    std::string_view source;  ///< Where the default comes from, or "assumed"
};

}  // namespace stormsim

/// Declares a member with its default, followed by the designated initialisers of its ParameterDetails.
#define STORMSIM_PARAMETER(Type, name, initial, ...) \
    Type name = initial;                             \
    STORMSIM_DESCRIBE_MEMBER(name, ::stormsim::ParameterDetails<Type>{__VA_ARGS__})
