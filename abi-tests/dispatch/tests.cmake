# The dispatch tables, as a profiler gets them from a stand-in for rocprofiler-register.
add_library(registrar SHARED dispatch/registrar.c)
set_target_properties(registrar PROPERTIES
  OUTPUT_NAME rocprofiler-register SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY registrar)
target_link_libraries(registrar ${CMAKE_DL_LIBS})

# A line ENTRY(TABLE, NAME) for each entry in AMD's header.
set(dispatch_entries "")
if(HIP_RELEASE VERSION_GREATER_EQUAL 6.4)
  file(READ ${HIP_INCLUDE}/hip/amd_detail/hip_api_trace.hpp header)
  foreach(table HipCompilerDispatchTable HipDispatchTable)
    string(REGEX MATCH "struct ${table} {[^}]*" fields "${header}")
    string(REGEX MATCHALL "[A-Za-z0-9_]+_fn" fields "${fields}")
    list(TRANSFORM fields REPLACE "(.+)_fn" "ENTRY(${table}, \\1)\n")
    string(APPEND dispatch_entries ${fields})
  endforeach()
endif()
file(CONFIGURE OUTPUT dispatch-entries.h CONTENT "${dispatch_entries}")

hip_compile_folder(dispatch.o dispatch -O0 -fPIC --cuda-host-only -I${PROJECT_BINARY_DIR}
  DEPENDS ${PROJECT_BINARY_DIR}/dispatch-entries.h)
hip_link(dispatch HARNESS OBJECTS dispatch.o OPTIONS -Wl,--export-dynamic-symbol=rocprofiler_set_api_table)
add_dependencies(build-dispatch registrar build-fixtures)
add_cases(dispatch dispatch dispatch dispatch)

if(HIP_RELEASE VERSION_LESS 6.4)
  list(FILTER stock_failures EXCLUDE REGEX "^dispatch\\.")
endif()
