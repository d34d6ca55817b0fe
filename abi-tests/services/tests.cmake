# Builds the tests in services/FOLDER as services.NAME.*. Further arguments go to hipcc.
function(add_services name folder)
  hip_compile_folder(services-${name}.o services/${folder} -O1 ${ARGN} DEPENDS ${PROJECT_SOURCE_DIR}/runtime/common.h)
  hip_link(services-${name} HARNESS OBJECTS services-${name}.o)
  add_dependencies(build-services build-services-${name})
  add_cases(services.${name} services-${name} services/${folder} services)
endfunction()

add_custom_target(build-services)
add_services(hostcall printing)
add_services(memory memory)

# HIP 5's compilers have no buffered printf, and version 4 is their default.
if(HIP_ABI GREATER 5)
  add_services(buffered printing -mprintf-kind=buffered -DBUFFERED)
  add_services(memory_v4 memory -mcode-object-version=4)
endif()
