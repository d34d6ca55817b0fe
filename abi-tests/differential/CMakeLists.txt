# The differential runs, which scripts/differential builds.
cmake_minimum_required(VERSION 3.25)
project(rosehip-differential CXX)
include(../cmake/Hipcc.cmake)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(${WARNINGS})

# ccache can reuse nothing that was compiled with a precompiled header of another clone.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

cmake_path(GET HIPCC PARENT_PATH hip_bin)
# From the build folder, where the driver runs. So ccache finds the same driver in every clone.
file(RELATIVE_PATH checkout ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/../..)
set(AREAS "*" CACHE STRING "The files of areas/ to build, without .cpp")
set(PROBE_GPUS ${GPU_ARCH} CACHE STRING "The GPUs to compile hardware/probes.hip for")
find_path(HIP_INCLUDE hip/hip_runtime_api.h HINTS ${hip_bin}/.. ENV ROCM_PATH PATH_SUFFIXES include REQUIRED)
find_library(STOCK_LIBRARY libamdhip64.so.${HIP_ABI} HINTS ${hip_bin}/.. ENV ROCM_PATH
  PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED DOC "AMD's HIP library")

hip_compile(kernels.o program/kernels.hip -c -O1 -fPIC DEPENDS program/kernels.h)
hip_compile(module.co program/kernels.hip --genco -O1 DEPENDS program/kernels.h)
hip_compile(registered.co program/registered.hip --genco -O1 -nogpuinc -nogpulib)

# The probes, in the oldest version of code object that the compiler has and in its newest.
set(versions_5 4)
set(versions_6 4 5)
set(versions_7 4 6)
set(gpus ${PROBE_GPUS})
list(REMOVE_DUPLICATES gpus)
foreach(gpu IN LISTS gpus)
  foreach(version IN LISTS versions_${HIP_ABI})
    hip_compile(probes-${gpu}-v${version}.co hardware/probes.hip --genco -O1 -nogpuinc -nogpulib
      -mcode-object-version=${version} -DVERSION=${version} ARCHITECTURES ${gpu})
    list(APPEND probes probes-${gpu}-v${version}.co)
  endforeach()
endforeach()
add_custom_target(build-probes DEPENDS ${probes})
list(JOIN versions_${HIP_ABI} , versions)

# All that has no device code linked in, and so runs on any GPU.
file(GLOB sources CONFIGURE_DEPENDS program/*.cpp hardware/*.cpp)
list(FILTER sources EXCLUDE REGEX "/variables.cpp$")
add_library(any-gpu OBJECT ${sources})
target_include_directories(any-gpu PUBLIC program)
target_include_directories(any-gpu SYSTEM PUBLIC ${HIP_INCLUDE})
target_compile_definitions(any-gpu PUBLIC __HIP_PLATFORM_AMD__ PROBE_VERSIONS=${versions})
target_compile_options(any-gpu PUBLIC -Wno-deprecated-declarations)
target_precompile_headers(any-gpu PRIVATE program/episode.h)
target_link_libraries(any-gpu PUBLIC ${STOCK_LIBRARY} ${CMAKE_DL_LIBS} pthread)
target_link_options(any-gpu PUBLIC LINKER:--export-dynamic-symbol=ioctl)
add_dependencies(any-gpu build-probes)

add_executable(episodes-no-exec $<TARGET_OBJECTS:any-gpu>)
target_link_libraries(episodes-no-exec any-gpu)

list(TRANSFORM AREAS REPLACE "(.+)" "areas/\\1.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_executable(episodes program/variables.cpp ${sources} kernels.o module.co registered.co)
target_precompile_headers(episodes PRIVATE program/episode.h)
target_link_libraries(episodes any-gpu)

file(GLOB sources CONFIGURE_DEPENDS driver/*.cpp)
add_executable(differential ${sources})
set_target_properties(differential PROPERTIES UNITY_BUILD ON)
target_compile_definitions(differential PRIVATE HIP_ABI=${HIP_ABI} HIP_RELEASE="${HIP_RELEASE}" CHECKOUT="${checkout}")
target_link_libraries(differential pthread)
add_dependencies(differential episodes episodes-no-exec)
