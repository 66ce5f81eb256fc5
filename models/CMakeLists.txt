add_subdirectory(cache)
add_subdirectory(pcie)
add_subdirectory(wire)
