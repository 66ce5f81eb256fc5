cmake_minimum_required(VERSION 3.25)
project(platform LANGUAGES CXX)

find_package(stormsim 0.1 REQUIRED)

add_executable(platform main.cpp protocol_checker.cpp)
target_link_libraries(platform PRIVATE stormsim::stormsim)

enable_testing()
foreach(policy lru newest)
    add_test(NAME Platform.${policy} COMMAND platform ${policy})
endforeach()
add_test(NAME Platform.loose COMMAND platform newest timing.mode=loose)
