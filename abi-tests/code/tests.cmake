# A program with a thousand code objects, and the modules and libraries that it loads.
hip_sources(code_sources code)
if(NOT code_sources)
  return()
endif()

set(code_architectures gfx90a ${GPU_ARCH})
if(HIP_ABI GREATER 5)
  list(APPEND code_architectures gfx1100)
endif()
list(REMOVE_DUPLICATES code_architectures)

hip_compile(unit.o code/fixtures/unit.hip -c -fPIC -O1 ARCHITECTURES ${code_architectures})
add_custom_command(OUTPUT units.o COMMAND ${checkout}/scripts/multiply-object unit.o 1000 units.o DEPENDS unit.o)
add_custom_command(OUTPUT units.so
  COMMAND ${CMAKE_CXX_COMPILER} -shared units.o ${STOCK_LIBRARY} -o units.so DEPENDS units.o)
set(code_fixtures units.so)

# Adds the fixture OUTPUT, from SOURCE. Further arguments are those of hip_compile.
macro(code_fixture output source)
  hip_compile(${output} ${source} ${ARGN})
  list(APPEND code_fixtures ${output})
endmacro()

set(pair code/fixtures/pair.hip --genco)
code_fixture(pair.bundle ${pair} ARCHITECTURES ${code_architectures})
code_fixture(pair-v4.bundle ${pair} -mcode-object-version=4 ARCHITECTURES gfx90a)
code_fixture(pair-xnack.bundle ${pair} ARCHITECTURES gfx90a:xnack+ gfx90a:xnack-)
code_fixture(pair-wrong-features.bundle ${pair} ARCHITECTURES gfx90a:sramecc+:xnack+ gfx90a:sramecc-:xnack-)
code_fixture(pair-gfx1030.bundle ${pair} ARCHITECTURES gfx1030)
code_fixture(plugin-gfx90a.so fixtures/plugin.hip -shared -fPIC ARCHITECTURES gfx90a)
code_fixture(plugin-gfx1030.so fixtures/plugin.hip -shared -fPIC ARCHITECTURES gfx1030)
code_fixture(constructed.bundle code/fixtures/constructed.hip --genco -fgpu-allow-device-init)
code_fixture(relocatable.so code/fixtures/caller.hip ${PROJECT_SOURCE_DIR}/code/fixtures/callee.hip
  -fgpu-rdc -shared -fPIC DEPENDS code/fixtures/callee.hip)
if(HIP_ABI GREATER 5)
  code_fixture(pair-v5.bundle ${pair} -mcode-object-version=5 ARCHITECTURES gfx90a)
  code_fixture(pair-v6.bundle ${pair} -mcode-object-version=6 ARCHITECTURES gfx90a)
  code_fixture(pair-generic.bundle ${pair} -mcode-object-version=6 ARCHITECTURES gfx11-generic)
endif()

hip_compile_folder(code.o code -O1 ARCHITECTURES ${code_architectures}
  DEPENDS ${PROJECT_SOURCE_DIR}/runtime/common.h)
hip_link(code HARNESS OBJECTS code.o units.o OPTIONS -Wl,--export-dynamic-symbol=add_unit DEPENDS ${code_fixtures})
add_cases(code code code code)
