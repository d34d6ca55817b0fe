cmake_minimum_required(VERSION 3.21)
project(client C)

find_package(rosehip 999 QUIET)
if(rosehip_FOUND)
  message(FATAL_ERROR "rosehip claims a later version than its own")
endif()
find_package(rosehip 0.1 REQUIRED)

add_executable(client client.c)
target_compile_options(client PRIVATE -Wall -Wextra -Werror)
target_link_libraries(client rosehip::amdhip64)
enable_testing()
add_test(NAME client COMMAND rosehip::rosehip run --gpu gfx90a -- $<TARGET_FILE:client>)
