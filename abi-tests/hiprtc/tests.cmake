# Run-time compilation. ABI 5 and 6 have it in the HIP library, and ABI 7 in AMD's libhiprtc.
if(HIP_ABI GREATER 6)
  find_rocm_library(HIPRTC_LIBRARY libhiprtc.so.${HIP_ABI})
endif()
file(CONFIGURE OUTPUT hiprtc-settings.h
  CONTENT "#define GPU_ARCH \"${GPU_ARCH}\"\n#define HIP_INCLUDE \"${HIP_INCLUDE}\"\n")
hip_compile_folder(hiprtc.o hiprtc -O0 -fPIC --cuda-host-only -I${PROJECT_BINARY_DIR}
  DEPENDS ${PROJECT_BINARY_DIR}/hiprtc-settings.h)
hip_link(hiprtc HARNESS OBJECTS hiprtc.o ${HIPRTC_LIBRARY})
add_cases(hiprtc hiprtc hiprtc hiprtc)

# comgr looks for clang's own headers only where apt installs them, and not in a ROCm that was unpacked.
file(GLOB unpacked_clang_include ${hip_bin}/../files/usr/lib/llvm-*/lib/clang/*/include)
if(unpacked_clang_include AND TEST hiprtc.exported.installed_headers)
  list(GET unpacked_clang_include 0 unpacked_clang_include)
  set_property(TEST hiprtc.exported.installed_headers APPEND PROPERTY
    ENVIRONMENT HIPRTC_COMPILE_OPTIONS_APPEND=-idirafter${unpacked_clang_include})
endif()

hip_compile(triple.bundle hiprtc/fixtures/triple.hip -c -fgpu-rdc --cuda-device-only --gpu-bundle-output
  ${compress} -nogpuinc -nogpulib -Wno-unused-command-line-argument ARCHITECTURES ${foreign_arch} ${GPU_ARCH})
add_custom_command(OUTPUT triple.a COMMAND ${CMAKE_AR} rcS triple.a triple.bundle DEPENDS triple.bundle)
add_custom_target(build-hiprtc-fixtures DEPENDS triple.a)
add_dependencies(build-hiprtc build-hiprtc-fixtures)

# ABI 6 has AMD's libhiprtc to forward to, so its way through comgr has to be asked for.
if(HIP_ABI EQUAL 6)
  foreach(case programs.headers_and_options programs.same_expressions_twice programs.log_of_an_error
               links.two_programs exported.text_stays_text)
    abi_test(hiprtc.comgr.${case} COMMAND env ROSEHIP_HIPRTC=comgr ${PROJECT_BINARY_DIR}/hiprtc ${case}
      LABELS hiprtc abi)
  endforeach()
endif()

add_script_cases(hiprtc
  TEST_ABI=${HIP_ABI} TEST_GPU_ARCH=${GPU_ARCH} TEST_ROSEHIP=${ROSEHIP_BUILD})
