add_library(robustness-plugin SHARED robustness/plugin.c)
foreach(tool ledger overlaps ration)
  add_library(hsa-${tool} SHARED robustness/hsa_${tool}.cpp)
  target_include_directories(hsa-${tool} SYSTEM PRIVATE ${HSA_INCLUDE})
endforeach()

hip_compile_folder(robustness.o robustness -O1 -Xarch_host -O0
  DEPENDS ${PROJECT_SOURCE_DIR}/runtime/common.h ${PROJECT_SOURCE_DIR}/runtime/graphs.h)
hip_link(robustness HARNESS OBJECTS robustness.o OPTIONS -rdynamic)
add_dependencies(build-robustness build-fixtures hsa-ledger hsa-overlaps hsa-ration robustness-plugin)
add_cases(robustness robustness robustness robustness)
