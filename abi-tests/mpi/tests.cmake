# The halo exchange of examples/mpi, where there is an MPICH: the machine's, or one that was unpacked.
find_program(MPI_LAUNCHER mpiexec.hydra DOC "MPICH's mpirun")
if(NOT MPI_LAUNCHER)
  message(STATUS "There is no MPICH, so the halo exchange is left out")
  return()
endif()
cmake_path(GET MPI_LAUNCHER PARENT_PATH mpi_bin)
find_path(MPI_INCLUDE mpi.h HINTS ${mpi_bin}/../include
  PATH_SUFFIXES ${CMAKE_LIBRARY_ARCHITECTURE}/mpich mpich REQUIRED)
find_library(MPI_LIBRARY NAMES mpich HINTS ${mpi_bin}/../lib ${mpi_bin}/../lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)
cmake_path(GET MPI_LIBRARY PARENT_PATH mpi_lib)

hip_compile(halo ${checkout}/examples/mpi/halo.hip -O3 -DMPICH_SKIP_MPICXX -isystem ${MPI_INCLUDE}
  -L${mpi_lib} -lmpich -Wl,-rpath,${mpi_lib} DEPENDS ${example_headers})
add_custom_target(build-mpi ALL DEPENDS halo)
add_script_cases(mpi TEST_MPI_LAUNCHER=${MPI_LAUNCHER})
