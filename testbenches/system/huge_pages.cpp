#include "testbenches/system/huge_pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdlib>

namespace stormsim {

// NOLINTBEGIN(concurrency-mt-unsafe): a simulation has one thread
void prefer_huge_pages(u32 nodes, u32 qps) {
    constexpr u32 kFewNodes = 8;
    constexpr u32 kQpsLikeANode = 500;
    constexpr u32 kMostNodesProvidedFor = 64;
    constexpr int kBytesEach = 16 << 20;  // Address space only, until it is touched
    nodes += qps / kQpsLikeANode;
    if (nodes <= kFewNodes) {
        return;
    }
    // Advice holds for one mapping, so the heap must grow in one step and never shrink.
    char* const start = static_cast<char*>(sbrk(0));
    mallopt(M_MMAP_THRESHOLD, 2 * kBytesEach);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    mallopt(M_TOP_PAD, static_cast<int>(std::min(nodes, kMostNodesProvidedFor)) * kBytesEach);
    void* volatile growth = std::malloc(kBytesEach);
    std::free(growth);
    mallopt(M_TOP_PAD, kBytesEach);
    char* const page =
        start - reinterpret_cast<std::uintptr_t>(start) % static_cast<std::uintptr_t>(getpagesize());
    madvise(page, static_cast<std::size_t>(static_cast<char*>(sbrk(0)) - page), MADV_HUGEPAGE);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace stormsim
