hip_compile_folder(check.o check -O1 -g)
hip_link(check HARNESS OBJECTS check.o)

# `rosehip check` refuses AMD's library and a real GPU.
set(checker_python env ROSEHIP_RUNTIME= python3 -B)

# Each case runs twice under `rosehip check`, with its bug and without; see expect.py.
set(case_launcher ${checker_python} ${CMAKE_CURRENT_LIST_DIR}/expect.py ${ROSEHIP_BUILD}/bin/rosehip)
add_cases(check check check check software)
unset(case_launcher)

abi_test(check.command LABELS check software COMMAND
  ${checker_python} ${CMAKE_CURRENT_LIST_DIR}/command.py ${ROSEHIP_BUILD}/bin/rosehip ${PROJECT_BINARY_DIR}/check)
