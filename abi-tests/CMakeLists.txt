cmake_minimum_required(VERSION 3.25)
project(rosehip-abi-tests C CXX)
enable_testing()

include(cmake/Hipcc.cmake)
include(cmake/Cases.cmake)
read_stock_failures(${PROJECT_SOURCE_DIR}/stock-failures.txt)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(${WARNINGS})
add_library(harness OBJECT support/child.cpp support/harness.cpp support/heap_counter.cpp)

# At -O0, clang 17 reloads spilled registers before it restores the mask of active lanes, which
# gives wrong results on any GPU. Its optimising register allocator does not.
if(HIPCC_VERSION MATCHES "clang version 17\\.")
  set(workaround_O0 -mllvm -optimize-regalloc)
endif()

# Adds the kernel tests for waves of LANES, with SUFFIX in their names. Further arguments go to hipcc.
function(add_kernel_tests lanes suffix)
  add_custom_target(build-kernels-wave${lanes})
  add_dependencies(build-kernels build-kernels-wave${lanes})
  foreach(level O0 O3)
    set(program kernels-${level}${suffix})
    # Without contraction, the GPU and the CPU round after the same operations.
    hip_compile_folder(${program}.o kernels -${level} -ffp-contract=off ${workaround_${level}} ${ARGN})
    hip_link(${program} HARNESS OBJECTS ${program}.o)
    add_dependencies(build-kernels-wave${lanes} build-${program})
    add_cases(kernels.${level}${suffix} ${program} kernels kernels ${level} wave${lanes})
  endforeach()
endfunction()

add_custom_target(build-kernels)
if(GPU_ARCH MATCHES "^gfx9")
  add_kernel_tests(64 "")
else()
  # HIP 6's hip_runtime.h refuses wave64 unless the GPU is an older one. Nothing else reads this macro.
  if(HIP_ABI LESS 7)
    set(allow_wave64 -D__GFX7__)
  endif()
  add_kernel_tests(32 "")
  add_kernel_tests(64 -wave64 -mwavefrontsize64 -DRDNA_IN_WAVE64 ${allow_wave64})
endif()

# What the runtime's tests load: a library, and one kernel in each kind of container.
set(foreign_arch gfx906)
if(GPU_ARCH STREQUAL foreign_arch)
  set(foreign_arch gfx908)
endif()
if(HIP_ABI GREATER 5)
  set(compress --offload-compress)
endif()
hip_compile(plugin.so fixtures/plugin.hip -shared -fPIC)
hip_compile(module.elf fixtures/module.hip --genco --no-gpu-bundle-output)
hip_compile(module.bundle fixtures/module.hip --genco ${compress} ARCHITECTURES ${foreign_arch} ${GPU_ARCH})
hip_compile(module-foreign.bundle fixtures/module.hip --genco ARCHITECTURES ${foreign_arch})
hip_compile(managed-module.bundle fixtures/managed_module.hip --genco)
hip_compile(texture-module.bundle fixtures/texture_module.hip --genco)
add_custom_target(build-fixtures DEPENDS texture-module.bundle plugin.so managed-module.bundle module.elf module.bundle module-foreign.bundle)
hip_compile(pointer-module.elf fixtures/pointer_module.hip --genco --no-gpu-bundle-output)
add_custom_target(build-pointer-module DEPENDS pointer-module.elf)
add_dependencies(build-fixtures build-pointer-module)

add_library(hsa-tool SHARED fixtures/hsa_tool.cpp)
target_include_directories(hsa-tool PRIVATE support)
target_include_directories(hsa-tool SYSTEM PRIVATE ${HSA_INCLUDE})
add_dependencies(build-fixtures hsa-tool)

# Optimising the host code would triple the time that it takes to compile.
hip_compile_folder(runtime.o runtime -O1 -Xarch_host -O0 -DGPU_ARCH=${GPU_ARCH})
hip_link(runtime HARNESS OBJECTS runtime.o)
add_dependencies(build-runtime build-fixtures)
add_cases(runtime runtime runtime runtime)

# For the tests that pick their library themselves, or build the examples.
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH checkout)
set(ROSEHIP_BUILD ${checkout}/build CACHE PATH "Holds bin/rosehip and lib/ when the tests run")
find_rocm_library(STOCK_LIBRARY libamdhip64.so.${HIP_ABI} DOC "AMD's HIP library")
file(GLOB example_headers CONFIGURE_DEPENDS ${checkout}/examples/*.hpp)
add_custom_target(build-loading)

# A folder with a program of its own describes it in tests.cmake.
file(GLOB folders CONFIGURE_DEPENDS */tests.cmake)
foreach(folder IN LISTS folders)
  include(${folder})
endforeach()

check_that_stock_failures_exist()
label_tests(reported ${PROJECT_SOURCE_DIR}/reported.txt)
