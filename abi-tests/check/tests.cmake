hip_compile_folder(check.o check -O1 -g)
hip_link(check HARNESS OBJECTS check.o)

# Each case runs twice under `rosehip check`, with its bug and without; see expect.py.
set(case_launcher python3 -B ${CMAKE_CURRENT_LIST_DIR}/expect.py ${ROSEHIP_BUILD}/bin/rosehip)
add_cases(check check check check)
unset(case_launcher)

abi_test(check.command LABELS check COMMAND
  python3 -B ${CMAKE_CURRENT_LIST_DIR}/command.py ${ROSEHIP_BUILD}/bin/rosehip ${PROJECT_BINARY_DIR}/check)
