add_library(robustness-plugin SHARED robustness/plugin.c)
add_library(hsa-ledger SHARED robustness/hsa_ledger.cpp)
target_include_directories(hsa-ledger SYSTEM PRIVATE ${HSA_INCLUDE})

hip_compile_folder(robustness.o robustness -O1 -Xarch_host -O0 DEPENDS ${PROJECT_SOURCE_DIR}/runtime/common.h)
hip_link(robustness HARNESS OBJECTS robustness.o OPTIONS -rdynamic)
add_dependencies(build-robustness build-fixtures hsa-ledger robustness-plugin)
add_cases(robustness robustness robustness robustness)
