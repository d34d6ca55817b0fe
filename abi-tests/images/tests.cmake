# Kernels that use textures and surfaces. gfx90a has only the plainest of the sampling instructions,
# so the tests take gfx1100 instead, except with HIP 5, whose ROCr may not know that.
set(image_arch ${GPU_ARCH})
if(HIP_ABI GREATER 5 AND GPU_ARCH MATCHES "^gfx9")
  set(image_arch gfx1100)
endif()
hip_compile_folder(images.o images -O1 -Wno-deprecated-declarations ARCHITECTURES ${image_arch})
hip_link(images HARNESS OBJECTS images.o ${HSA_LIBRARY})

get_property(tests_before DIRECTORY PROPERTY TESTS)
add_cases(images images images images)
get_property(image_tests DIRECTORY PROPERTY TESTS)
list(REMOVE_ITEM image_tests ${tests_before})
if(image_tests AND NOT image_arch STREQUAL GPU_ARCH)
  set_tests_properties(${image_tests} PROPERTIES ENVIRONMENT ROSEHIP_GPU=${image_arch})
  set_property(TEST ${image_tests} APPEND PROPERTY LABELS software)
endif()
