# A project that uses HIP through find_package(hip), so its C++ compiler must know HIP.
# Nothing in it is about rosehip.
cmake_minimum_required(VERSION 3.21)
project(histogram CXX)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Werror)

find_package(hip REQUIRED)
add_library(histogram ../src/histogram.hip)
set_source_files_properties(../src/histogram.hip PROPERTIES LANGUAGE CXX)
target_link_libraries(histogram PRIVATE hip::device)

enable_testing()
find_package(GTest REQUIRED)
include(GoogleTest)
add_executable(histogram_test ../src/histogram_test.cpp)
target_link_libraries(histogram_test PRIVATE histogram GTest::gtest_main)
gtest_discover_tests(histogram_test DISCOVERY_TIMEOUT 60)
