cmake_minimum_required(VERSION 3.25)
project(rosehip-abi-tests C CXX)
enable_testing()

include(cmake/Hipcc.cmake)
include(cmake/Cases.cmake)
read_stock_failures(${PROJECT_SOURCE_DIR}/stock-failures.txt)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(${WARNINGS})
add_library(harness OBJECT support/harness.cpp)

# Without contraction, the GPU and the CPU round after the same operations.
foreach(level O0 O3)
  hip_compile_folder(kernels-${level}.o kernels -${level} -ffp-contract=off)
  hip_link(kernels-${level} OBJECTS kernels-${level}.o)
  add_cases(kernels.${level} kernels-${level} kernels kernels ${level})
endforeach()

check_that_stock_failures_exist()
