#pragma once

#include <type_traits>

#include "models/context/catalogue.h"

namespace stormsim {

/// Members lie end to end, because `describe` admits no padding.
template <class T>
void add_fields(LayoutInfo& layout, const std::string& name) {
    if constexpr (std::is_array_v<T>) {
        for (std::size_t index = 0; index < std::extent_v<T>; ++index) {
            add_fields<std::remove_extent_t<T>>(layout, name + '[' + std::to_string(index) + ']');
        }
    } else if constexpr (reflect::Record<T>) {
        reflect::for_each_member<T>([&]<class Member, class Owner>(const char* member, Member Owner::*) {
            add_fields<Member>(layout, name.empty() ? member : name + "." + member);
        });
    } else {
        layout.fields.push_back({name, layout.bytes, sizeof(T)});
        layout.bytes += static_cast<u32>(sizeof(T));
    }
}

template <class T>
constexpr std::size_t declared_bytes() {
    if constexpr (std::is_array_v<T>) {
        return std::extent_v<T> * declared_bytes<std::remove_extent_t<T>>();
    } else if constexpr (reflect::Record<T>) {
        std::size_t bytes = 0;
        reflect::for_each_member<T>([&]<class Member, class Owner>(const char*, Member Owner::*) {
            bytes += declared_bytes<Member>();
        });
        return bytes;
    } else {
        return sizeof(T);
    }
}

template <class T>
LayoutInfo describe() {
    static_assert(declared_bytes<T>() == sizeof(T), "fill this layout's padding with reserved fields");
    LayoutInfo layout{.name = T::kRecordName};
    add_fields<T>(layout, "");
    return layout;
}

}  // namespace stormsim
