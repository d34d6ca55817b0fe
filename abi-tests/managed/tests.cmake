# Tests of the runtime with a program of their own. A __managed__ variable has the library work when
# its code is loaded, which would disturb the tests that count queues and packets.
file(GLOB managed_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/*.h)
hip_compile_folder(managed.o managed -O1 DEPENDS ${managed_headers})
hip_link(managed HARNESS OBJECTS managed.o)
add_dependencies(build-managed build-fixtures)
add_cases(runtime managed managed runtime)
