# Every export with bad arguments. Like the loading tests, this picks its library itself.
abi_test(arguments.no_export_crashes
  COMMAND env ROSEHIP_RUNTIME= ROSEHIP_STRICT=0 PYTHONPATH=${PROJECT_SOURCE_DIR}/header CC=${CMAKE_C_COMPILER}
          ${ROSEHIP_BUILD}/bin/rosehip run --gpu ${GPU_ARCH},${GPU_ARCH} --vram 1G --
          python3 -B ${CMAKE_CURRENT_LIST_DIR}/sweep.py ${ROSEHIP_BUILD}/lib/libamdhip64.so.${HIP_ABI} ${HIP_RELEASE}
  LABELS arguments abi software loading)
math(EXPR sweep_limit "5 * ${TIME_LIMIT}")
set_tests_properties(arguments.no_export_crashes PROPERTIES TIMEOUT ${sweep_limit})
