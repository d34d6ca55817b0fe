# ABI 5 has calls of its own, whose tests are a second program.
set(tracer_headers ${PROJECT_SOURCE_DIR}/tracer/client.h ${PROJECT_SOURCE_DIR}/runtime/common.h)
hip_compile_folder(tracer.o tracer -O1 DEPENDS ${tracer_headers})
hip_link(tracer HARNESS OBJECTS tracer.o)
add_dependencies(build-tracer build-fixtures)
add_cases(tracer tracer tracer tracer)

if(HIP_ABI EQUAL 5)
  hip_compile_folder(tracer-abi5.o tracer/abi5 -O1 DEPENDS ${tracer_headers})
  hip_link(tracer-abi5 HARNESS OBJECTS tracer-abi5.o)
  add_dependencies(build-tracer build-tracer-abi5)
  add_cases(tracer tracer-abi5 tracer/abi5 tracer)
endif()

abi_test(tracer.ids.match_the_header
  COMMAND env CXX=${CMAKE_CXX_COMPILER} ${checkout}/scripts/api-ids check ${HIP_ABI} LABELS tracer abi)
