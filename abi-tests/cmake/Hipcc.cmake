# Builds with hipcc through custom commands: CMake's own HIP language does not find Debian's packages.

find_program(HIPCC hipcc HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin REQUIRED DOC "The HIP compiler")
set(GPU_ARCH gfx90a CACHE STRING "The GPU architecture to compile for")

execute_process(COMMAND ${HIPCC} --offload-arch=${GPU_ARCH} --version
  OUTPUT_VARIABLE HIPCC_VERSION ERROR_VARIABLE complaint)
if(NOT HIPCC_VERSION MATCHES "HIP version: (([567])\\.[0-9]+)")
  message(FATAL_ERROR "`${HIPCC} --version` names no HIP 5, 6 or 7:\n${HIPCC_VERSION}${complaint}")
endif()
set(HIP_RELEASE ${CMAKE_MATCH_1})
set(HIP_ABI ${CMAKE_MATCH_2})
message(STATUS "Testing HIP ${HIP_RELEASE} on ${GPU_ARCH} with ${HIPCC}")

# The ROCm beside the compiler comes first.
cmake_path(GET HIPCC PARENT_PATH hip_bin)
find_path(HIP_INCLUDE hip/hip_runtime.h HINTS ${hip_bin}/.. ENV ROCM_PATH PATH_SUFFIXES include REQUIRED)
find_path(HSA_INCLUDE hsa/hsa_api_trace.h HINTS ${hip_bin}/.. ENV ROCM_PATH PATH_SUFFIXES include REQUIRED)

# Sets VARIABLE to that ROCm's library NAME. Further arguments are those of find_library.
function(find_rocm_library variable name)
  find_library(${variable} ${name} HINTS ${hip_bin}/.. ENV ROCM_PATH
    PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED ${ARGN})
endfunction()
find_rocm_library(HSA_LIBRARY hsa-runtime64)

set(WARNINGS -Wall -Wextra -Werror)

# Compiles SOURCE to OUTPUT in the build folder, for GPU_ARCH or else ARCHITECTURES.
# Further arguments go to hipcc.
function(hip_compile output source)
  cmake_path(ABSOLUTE_PATH source)
  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/support/*.h)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARCHITECTURES;DEPENDS")
  if(NOT arg_ARCHITECTURES)
    set(arg_ARCHITECTURES ${GPU_ARCH})
  endif()
  list(TRANSFORM arg_ARCHITECTURES PREPEND --offload-arch=)
  if("-c" IN_LIST arg_UNPARSED_ARGUMENTS)
    set(launcher ${CMAKE_CXX_COMPILER_LAUNCHER})
  endif()
  add_custom_command(OUTPUT ${output}
    COMMAND ${launcher} ${HIPCC} ${arg_ARCHITECTURES} -std=c++17 ${WARNINGS} -I${PROJECT_SOURCE_DIR}/support
            ${arg_UNPARSED_ARGUMENTS} ${source} -o ${output}
    DEPENDS ${source} ${headers} ${arg_DEPENDS}
    VERBATIM)
endfunction()

# Links the program NAME from OBJECTS, and from the harness with HARNESS. It needs DEPENDS to run.
function(hip_link name)
  cmake_parse_arguments(PARSE_ARGV 1 arg HARNESS "" "OBJECTS;OPTIONS;DEPENDS")
  if(arg_HARNESS)
    set(harness harness)
    list(APPEND arg_OBJECTS $<TARGET_OBJECTS:harness>)
  endif()
  add_custom_command(OUTPUT ${name}
    COMMAND ${HIPCC} --offload-arch=${GPU_ARCH} ${arg_OBJECTS} ${arg_OPTIONS} -pthread -ldl -o ${name}
    DEPENDS ${arg_OBJECTS} ${arg_DEPENDS} ${harness}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(build-${name} ALL DEPENDS ${name})
endfunction()

set(ONLY_FILES "" CACHE STRING "A regular expression; leaves out the .hip files of tests that do not match")

# Sets VARIABLE to FOLDER's .hip files.
function(hip_sources variable folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.hip)
  if(ONLY_FILES)
    list(FILTER sources INCLUDE REGEX "${ONLY_FILES}")
  endif()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Compiles all of FOLDER's .hip files as one unit, so that HIP's headers are parsed once.
function(hip_compile_folder output folder)
  hip_sources(sources ${folder})
  file(GLOB headers CONFIGURE_DEPENDS ${folder}/*.h)
  # Relative paths let ccache serve another clone.
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(APPEND includes "#include \"${source}\"\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output}.hip CONTENT "${includes}")
  hip_compile(${output} ${PROJECT_BINARY_DIR}/${output}.hip -c -I${PROJECT_SOURCE_DIR} ${ARGN}
    DEPENDS ${sources} ${headers})
endfunction()
