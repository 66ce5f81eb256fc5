#include "rtl_bridge/rtl_console.h"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <utility>

namespace stormsim {
namespace {

constexpr size_t kMostBytes = 1024;
thread_local std::string console;

}  // namespace

int print_to_rtl_console(const char* format, ...) {
    std::array<char, kMostBytes> text{};
    std::va_list arguments;
    va_start(arguments, format);
    const int length = std::vsnprintf(text.data(), text.size(), format, arguments);
    va_end(arguments);
    if (console.size() < kMostBytes) {
        console += text.data();
    }
    return length;
}

std::string take_rtl_console() { return std::exchange(console, {}); }

}  // namespace stormsim
