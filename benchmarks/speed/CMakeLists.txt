# The C half of the speed benchmark; run.py builds it.
cmake_minimum_required(VERSION 3.20)
project(seqtune_speed LANGUAGES C)

add_subdirectory(../.. seqtune EXCLUDE_FROM_ALL)
find_package(Threads REQUIRED)
find_package(onnxruntime REQUIRED)
find_path(onnxruntime_headers onnxruntime_c_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)
include_directories(${onnxruntime_headers})

add_executable(start_seqtune start_seqtune.c)
target_link_libraries(start_seqtune PRIVATE seqtune::seqtune)

add_executable(start_onnxruntime start_onnxruntime.c)
target_link_libraries(start_onnxruntime PRIVATE onnxruntime::onnxruntime)

# Only the measure of the core's peak rate needs these options. The library is built as it ships.
add_executable(steady steady.c)
target_compile_options(steady PRIVATE -march=native -ffp-contract=fast)
target_link_libraries(steady PRIVATE seqtune::seqtune onnxruntime::onnxruntime Threads::Threads)
