find_package(PkgConfig REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(simdjson 3.0 REQUIRED)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(systemc REQUIRED IMPORTED_TARGET systemc)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# The library's ABI check compares language versions, and Debian builds it as C++17.
set(STORMSIM_SYSTEMC_CPLUSPLUS 201703L CACHE STRING "Value of __cplusplus when SystemC was built")
target_compile_definitions(PkgConfig::systemc INTERFACE SC_CPLUSPLUS=${STORMSIM_SYSTEMC_CPLUSPLUS})

if(BUILD_TESTING)
    find_package(GTest REQUIRED)
    include(GoogleTest)
endif()
