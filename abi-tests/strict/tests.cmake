# Tests of strict mode itself. They use HSA alone, so that they can get things wrong.
find_library(HSA_LIBRARY hsa-runtime64 HINTS ${hip_bin}/.. ENV ROCM_PATH
  PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
hip_compile(strict.elf strict/kernels.hip --genco --no-gpu-bundle-output -O1 -mcode-object-version=5
  ARCHITECTURES gfx90a)

file(GLOB strict_sources CONFIGURE_DEPENDS strict/*.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${strict_sources})
add_executable(strict ${strict_sources} $<TARGET_OBJECTS:harness>)
target_include_directories(strict PRIVATE support)
target_include_directories(strict SYSTEM PRIVATE ${HSA_INCLUDE})
target_link_libraries(strict ${HSA_LIBRARY} ${CMAKE_DL_LIBS})
add_custom_target(build-strict ALL DEPENDS strict strict.elf)

foreach(source IN LISTS strict_sources)
  cmake_path(GET source STEM file)
  file(STRINGS ${source} cases REGEX "^CASE\\(")
  foreach(case IN LISTS cases)
    string(REGEX MATCH "^[^)]*" case "${case}")
    string(REGEX MATCHALL "[a-z0-9_]+" labels "${case}")
    list(POP_FRONT labels name)
    abi_test(strict.${file}.${name} COMMAND ${PROJECT_BINARY_DIR}/strict ${file}.${name} LABELS strict software ${labels})
  endforeach()
endforeach()
