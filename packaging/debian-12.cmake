# A toolchain file that makes enable_language(HIP) work with Debian 12's CMake 3.25 and HIP 5.2,
# which do not find each other. That is so with or without rosehip.

set(_libraries /usr/lib/x86_64-linux-gnu)
# What hipcc would tell clang.
set(_options --hip-version=5.2.21153 --rocm-path=/usr --hip-device-lib-path=${_libraries}/amdgcn/bitcode)
# CMake 3.25 uses these arguments only to identify the compiler, so the package below repeats them.
set(CMAKE_HIP_COMPILER clang++-15 ${_options})

# CMake looks for HIP's package only in ROOT/lib/cmake. That package names /usr/include as a system
# folder, which hides the C headers from the C++ library.
set(CMAKE_HIP_COMPILER_ROCM_ROOT "${CMAKE_BINARY_DIR}/CMakeFiles/debian-rocm")
file(CONFIGURE OUTPUT "${CMAKE_HIP_COMPILER_ROCM_ROOT}/lib/cmake/hip-lang/hip-lang-config.cmake" @ONLY CONTENT [[
set(amd_comgr_DIR @_libraries@/cmake/amd_comgr)
set(hip-lang_VERSION_MAJOR 5)
include(@_libraries@/cmake/hip-lang/hip-lang-config.cmake)
set_target_properties(hip-lang::amdhip64 hip-lang::host hip-lang::device PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "" INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "")
target_compile_options(hip-lang::device INTERFACE "$<$<COMPILE_LANGUAGE:HIP>:@_options@>")
]])
unset(_libraries)
unset(_options)
