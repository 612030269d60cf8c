cmake_minimum_required(VERSION 3.23)
project(consumer C)

find_package(Isomer ${WANTED_VERSION} REQUIRED)
add_executable(hello hello.c)
target_link_libraries(hello PRIVATE Isomer::shmem)
install(TARGETS hello)

enable_testing()
add_test(NAME hello COMMAND Isomer::oshrun -n 2 $<TARGET_FILE:hello>)
