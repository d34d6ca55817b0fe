# A project that uses CMake's HIP language. Nothing in it is about rosehip.
cmake_minimum_required(VERSION 3.21)
project(histogram CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_HIP_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror)

enable_language(HIP)
add_library(histogram ../src/histogram.hip)

enable_testing()
find_package(GTest REQUIRED)
include(GoogleTest)
add_executable(histogram_test ../src/histogram_test.cpp)
target_link_libraries(histogram_test PRIVATE histogram GTest::gtest_main)
gtest_discover_tests(histogram_test DISCOVERY_TIMEOUT 60)
