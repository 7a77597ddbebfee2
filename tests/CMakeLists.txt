# The C tests and the fuzz targets, with the library compiled under a sanitizer:
#
#     CC=clang cmake -S tests -B build/address && cmake --build build/address
#     mkdir corpus && build/address/fuzz_kernel corpus tests/fuzz/seeds/kernel -max_total_time=600
cmake_minimum_required(VERSION 3.20)
project(seqtune_tests LANGUAGES C)

set(SANITIZER address CACHE STRING "address, which includes undefined behaviour, or thread")
set(CMAKE_C_STANDARD 11)
set(sanitize -fsanitize=${SANITIZER} -fno-sanitize-recover=all)
if(SANITIZER STREQUAL address)
  list(APPEND sanitize -fsanitize=undefined,float-cast-overflow)
  if(CMAKE_C_COMPILER_ID MATCHES Clang)
    add_compile_options(-fsanitize=fuzzer-no-link)
    file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
  endif()
endif()
add_compile_options(${sanitize} -O1 -g1 -fno-omit-frame-pointer)
add_link_options(${sanitize})
add_subdirectory(.. seqtune EXCLUDE_FROM_ALL)

foreach(source IN LISTS fuzzers)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE seqtune_objects -fsanitize=fuzzer)
endforeach()

find_package(Threads REQUIRED)
file(GLOB cases CONFIGURE_DEPENDS c/cases/*.c)
add_executable(c_tests ${cases})
target_compile_options(c_tests PRIVATE -Wall -Wextra -Werror)
target_link_libraries(c_tests PRIVATE seqtune_objects Threads::Threads)
foreach(function malloc calloc realloc aligned_alloc)
  target_link_options(c_tests PRIVATE LINKER:--wrap=${function})
endforeach()
