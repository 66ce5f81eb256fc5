# What `cmake --install` and the package hold. The folders are fixed, because the program looks for its
# plug-ins in ../lib/stormsim.
include(CMakePackageConfigHelpers)

# Sets `result` to a library of ours and all those of ours that it links.
function(stormsim_with_needs library result)
    set(found)
    set(waiting ${library})
    while(waiting)
        list(POP_FRONT waiting next)
        if(next MATCHES "^stormsim_" AND NOT next IN_LIST found)
            list(APPEND found ${next})
            get_property(needs TARGET ${next} PROPERTY LINK_LIBRARIES)
            list(APPEND waiting ${needs})
        endif()
    endwhile()
    set(${result} ${found} PARENT_SCOPE)
endfunction()

# One archive of objects that are built anyway, so that none of the inner libraries is a promise.
stormsim_with_needs(stormsim_library parts)
list(TRANSFORM parts REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>")
add_library(archive STATIC ${parts})
set_target_properties(archive PROPERTIES OUTPUT_NAME stormsim EXPORT_NAME stormsim
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_features(archive INTERFACE cxx_std_17)
target_compile_definitions(archive INTERFACE SC_CPLUSPLUS=${STORMSIM_SYSTEMC_CPLUSPLUS})
target_link_libraries(archive INTERFACE $<INSTALL_INTERFACE:PkgConfig::stormsim_needs>)

configure_package_config_file(cmake/stormsim-config.cmake.in stormsim-config.cmake
                              INSTALL_DESTINATION lib/cmake/stormsim)
write_basic_package_version_file(stormsim-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS stormsim DESTINATION bin)
install(TARGETS preload DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/stormsim DESTINATION lib)

install(TARGETS archive EXPORT stormsim-targets ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/stormsim DESTINATION include)
install(EXPORT stormsim-targets NAMESPACE stormsim:: DESTINATION lib/cmake/stormsim)
install(FILES ${PROJECT_BINARY_DIR}/stormsim-config.cmake ${PROJECT_BINARY_DIR}/stormsim-config-version.cmake
        DESTINATION lib/cmake/stormsim)

install(DIRECTORY rtl_bridge/rtl schemas vectors DESTINATION share/stormsim PATTERN fuzz EXCLUDE PATTERN hsi EXCLUDE)
install(FILES README.md DESTINATION share/doc/stormsim)
# The program embeds Chart.js, whose licence asks for its notice.
install(FILES /usr/share/doc/libjs-chart.js/copyright DESTINATION share/doc/stormsim RENAME copyright.chart.js OPTIONAL)
install(DIRECTORY docs examples DESTINATION share/doc/stormsim)
