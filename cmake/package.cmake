# The Debian package, which `./dev package` makes.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DESCRIPTION
    "Simulates RoCEv2 and iWARP on a NIC with four storm processors, and checks
its blocks against RTL under Verilator. The package has the program, its
presets and RTL, and a library that puts the NIC into any SystemC platform.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The stormsim project")
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(recommended
    # To build RTL and its waves
    verilator g++ zlib1g-dev
    # For find_package(stormsim)
    cmake make pkgconf libsystemc-dev libfmt-dev libisal-dev libpcap-dev libssl-dev)
list(JOIN recommended ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gcc-riscv64-unknown-elf, slurm-client, ibverbs-providers")
include(CPack)
