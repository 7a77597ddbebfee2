# cmake -S . -B build -DCMAKE_PREFIX_PATH="SEQTUNE_PREFIX;ONNXRUNTIME_PREFIX"
cmake_minimum_required(VERSION 3.20)
project(onnxruntime_evaluator LANGUAGES C)

find_package(seqtune 1.0 REQUIRED)
find_library(onnxruntime_library onnxruntime REQUIRED)
find_path(onnxruntime_headers onnxruntime_c_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)

add_executable(decide decide.c)
target_include_directories(decide SYSTEM PRIVATE ${onnxruntime_headers})
target_link_libraries(decide PRIVATE seqtune::seqtune ${onnxruntime_library})
