# `rosehip trace` on the programs of scenes.hip. Like the loading tests, these pick their library themselves.
hip_compile_folder(scenes.o trace -O1 -Xarch_host -O0)
hip_link(scenes HARNESS OBJECTS scenes.o)
add_dependencies(build-loading build-scenes)

set(script ${CMAKE_CURRENT_LIST_DIR}/tracing.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
file(STRINGS ${script} cases REGEX "^def case_")
foreach(case IN LISTS cases)
  string(REGEX REPLACE "^def case_([a-z0-9_]+)[^#]*" "\\1 " case "${case}")
  string(REGEX MATCHALL "[a-z0-9_]+" labels "${case}")
  list(POP_FRONT labels name)
  abi_test(trace.${name} COMMAND python3 -B ${script} ${ROSEHIP_BUILD}/bin/rosehip ${name} LABELS ${labels} trace loading)
endforeach()
