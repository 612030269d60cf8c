cmake_minimum_required(VERSION 3.23)
project(consumer Fortran)

find_package(Isomer REQUIRED COMPONENTS Fortran)
add_executable(hello hello.f90)
target_link_libraries(hello PRIVATE Isomer::shmem)

# It needs the flag for Cray pointers.
file(WRITE "${CMAKE_BINARY_DIR}/classic.f90" "include 'shmem.fh'\npointer (p, a)\nend\n")
add_executable(classic "${CMAKE_BINARY_DIR}/classic.f90")
target_link_libraries(classic PRIVATE Isomer::shmem)
