# What wrong_abi.sh links against each ABI, and a host that knows nothing of HIP.
function(compile_c output source)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_C_COMPILER} ${WARNINGS} -fPIC -I${checkout}/include ${ARGN} -c ${CMAKE_CURRENT_LIST_DIR}/${source} -o ${output}
    DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${source} VERBATIM)
endfunction()
compile_c(abi-client.o abi-client.c)
compile_c(abi-client-registers.o abi-client.c -DREGISTERS)
compile_c(abi-host.o abi-host.c)
add_custom_command(OUTPUT abi-host COMMAND ${CMAKE_C_COMPILER} abi-host.o -ldl -o abi-host DEPENDS abi-host.o)
add_custom_target(build-abi-clients ALL DEPENDS abi-client.o abi-client-registers.o abi-host)
add_dependencies(build-loading build-abi-clients)

# The program and the code objects with which oracle.sh compares occupancy.
hip_compile(occupancy.o loading/occupancy.hip -c -O1 -fPIC --cuda-host-only)
hip_link(occupancy OBJECTS occupancy.o)
add_dependencies(build-loading build-occupancy)

set(architectures gfx906 gfx90a gfx1030)
if(HIP_ABI GREATER 5)
  list(APPEND architectures gfx942 gfx1100 gfx1201)
endif()
set(objects)
foreach(architecture IN LISTS architectures)
  set(modes default)
  if(architecture MATCHES "gfx1...")
    list(APPEND modes wavefrontsize64 cumode)
  endif()
  foreach(mode IN LISTS modes)
    string(REGEX REPLACE "^-mdefault$" "" flag -m${mode})
    hip_compile(occupancy-${architecture}-${mode}.co fixtures/occupancy.hip --genco -O1 -nogpuinc -nogpulib ${flag}
      ARCHITECTURES ${architecture})
    list(APPEND objects occupancy-${architecture}-${mode}.co)
  endforeach()
endforeach()
add_custom_target(build-occupancy-kernels DEPENDS ${objects})
add_dependencies(build-occupancy build-occupancy-kernels)
