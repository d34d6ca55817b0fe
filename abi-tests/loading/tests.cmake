# The scripts, and the examples and other programs that they run.
add_executable(open-library loading/open-library.c)
target_link_libraries(open-library ${CMAKE_DL_LIBS} pthread)
hip_compile(allocation-flags.o loading/allocation-flags.hip -c -O1 -fPIC --cuda-host-only)
hip_link(allocation-flags OBJECTS allocation-flags.o)
hip_compile(image-calls.o loading/image-calls.hip -c -fPIC --cuda-host-only)
hip_link(image-calls OBJECTS image-calls.o)
add_dependencies(build-loading open-library build-allocation-flags build-image-calls build-runtime build-kernels-O3)
file(GLOB example_sources CONFIGURE_DEPENDS ${checkout}/examples/*.hip)
foreach(source IN LISTS example_sources)
  cmake_path(GET source STEM example)
  hip_compile(${example}.o ${source} -c -O3 -fPIC DEPENDS ${example_headers})
  hip_link(${example} OBJECTS ${example}.o)
  add_dependencies(build-loading build-${example})
  list(APPEND examples ${example})
endforeach()
list(JOIN examples " " examples)
add_script_cases(loading
  TEST_ABI=${HIP_ABI} TEST_GPU_ARCH=${GPU_ARCH} TEST_CHECKOUT=${checkout} TEST_ROSEHIP=${ROSEHIP_BUILD}
  TEST_STOCK=${STOCK_LIBRARY} TEST_EXAMPLES=${examples} TEST_CC=${CMAKE_C_COMPILER} TEST_CXX=${CMAKE_CXX_COMPILER})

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
