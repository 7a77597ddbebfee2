cmake_minimum_required(VERSION 3.20)
project(tune_loop LANGUAGES CXX)

find_package(seqtune 1.0 REQUIRED)
find_package(OpenMP REQUIRED)

add_executable(tune_loop tune_loop.cpp)
target_compile_features(tune_loop PRIVATE cxx_std_17)
target_link_libraries(tune_loop PRIVATE seqtune::seqtune OpenMP::OpenMP_CXX)
