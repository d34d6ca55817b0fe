# Our generated header against AMD's headers of this release.
add_script_cases(header
  TEST_HEADER=${checkout}/include/rosehip.h CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}
  ROCM_PATH=${hip_bin}/.. PYTHONDONTWRITEBYTECODE=1)
