# Tests of strict mode itself. They use HSA alone, so that they can get things wrong.
hip_compile(strict.elf strict/kernels.hip --genco --no-gpu-bundle-output -O1 -mcode-object-version=5
  ARCHITECTURES gfx90a)

file(GLOB strict_sources CONFIGURE_DEPENDS strict/*.cpp)
add_executable(strict ${strict_sources} $<TARGET_OBJECTS:harness>)
target_include_directories(strict PRIVATE support)
target_include_directories(strict SYSTEM PRIVATE ${HSA_INCLUDE})
target_link_libraries(strict ${HSA_LIBRARY} ${CMAKE_DL_LIBS})
add_custom_target(build-strict ALL DEPENDS strict strict.elf)
add_cases(strict strict strict strict software)
