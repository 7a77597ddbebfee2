cmake_minimum_required(VERSION 3.20)
project(map_matmul LANGUAGES C)

find_package(seqtune 1.0 REQUIRED)

add_executable(map_matmul map_matmul.c)
target_link_libraries(map_matmul PRIVATE seqtune::seqtune) # or seqtune::static
