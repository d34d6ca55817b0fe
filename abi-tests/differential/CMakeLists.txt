# The differential runs: a part of abi-tests/, or for scripts/differential a project of their own.
cmake_minimum_required(VERSION 3.25)
project(rosehip-differential CXX)
if(PROJECT_IS_TOP_LEVEL)
  include(../cmake/Hipcc.cmake)
  set(CMAKE_CXX_STANDARD 17)
  add_compile_options(${WARNINGS})
endif()

cmake_path(GET HIPCC PARENT_PATH hip_bin)
file(REAL_PATH ${PROJECT_SOURCE_DIR}/../.. checkout)
set(ROSEHIP_BUILD ${checkout}/build CACHE PATH "Holds bin/rosehip and lib/ when the tests run")
set(AREAS "*" CACHE STRING "The files of areas/ to build, without .cpp")
find_path(HIP_INCLUDE hip/hip_runtime_api.h HINTS ${hip_bin}/.. ENV ROCM_PATH PATH_SUFFIXES include REQUIRED)
find_library(STOCK_LIBRARY libamdhip64.so.${HIP_ABI} HINTS ${hip_bin}/.. ENV ROCM_PATH
  PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED DOC "AMD's HIP library")

hip_compile(kernels.o program/kernels.hip -c -O1 -fPIC DEPENDS program/kernels.h)
hip_compile(module.co program/kernels.hip --genco -O1 DEPENDS program/kernels.h)

list(TRANSFORM AREAS REPLACE "(.+)" "areas/\\1.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS program/*.cpp ${patterns})
add_executable(episodes ${sources} kernels.o module.co)
target_include_directories(episodes PRIVATE program)
target_include_directories(episodes SYSTEM PRIVATE ${HIP_INCLUDE})
target_compile_definitions(episodes PRIVATE __HIP_PLATFORM_AMD__)
target_compile_options(episodes PRIVATE -Wno-deprecated-declarations)
target_precompile_headers(episodes PRIVATE program/episode.h)
target_link_libraries(episodes ${STOCK_LIBRARY} ${CMAKE_DL_LIBS} pthread)

file(GLOB sources CONFIGURE_DEPENDS driver/*.cpp)
add_executable(differential ${sources})
set_target_properties(differential PROPERTIES UNITY_BUILD ON)
target_compile_definitions(differential PRIVATE
  HIP_ABI=${HIP_ABI} CHECKOUT="${checkout}" ROSEHIP_BUILD="${ROSEHIP_BUILD}")
add_dependencies(differential episodes)
