// Runs at build time, and writes the storm's memory map as symbols for the linker.

#include <cstdio>
#include <fstream>

#include "rtl_bridge/plugin/packages.h"

int main(int argc, char** argv) {
    if (argc != 2 || !(std::ofstream(argv[1]) << stormsim::linker_symbols()).flush()) {
        std::perror("symbols_generator FILE");
        return 1;
    }
    return 0;
}
