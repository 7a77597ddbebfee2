set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

set(warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla $<$<BOOL:${SEQTUNE_WERROR}>:-Werror>)

include(cmake/builtin_models.cmake)

# What a first decision does not touch goes last, so that its pages are never mapped.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB later src/autotuner/*.c src/estimate/*.c src/predictor/*.c src/search/*.c src/machine/host/*.c
  src/*/strategy.c src/graph/simd_portable.c)
list(APPEND later ${CMAKE_CURRENT_SOURCE_DIR}/src/tuner/builtin.c)
list(REMOVE_ITEM sources ${later})
add_library(seqtune_objects OBJECT ${sources} ${later})
target_include_directories(seqtune_objects PUBLIC include src PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(seqtune_objects PRIVATE ${warnings} -Wpedantic -fno-math-errno)
# GCC's -O3 makes the code a third larger, and no faster.
target_compile_options(seqtune_objects PRIVATE
  "$<$<AND:$<CONFIG:Release>,$<C_COMPILER_ID:GNU>>:-O2;-ftree-vectorize;-fvect-cost-model=dynamic>")
target_link_libraries(seqtune_objects PUBLIC m)
set_source_files_properties(src/base/version.c
  PROPERTIES COMPILE_DEFINITIONS SQ_VERSION="${PROJECT_VERSION}")

include(cmake/libraries.cmake)
include(cmake/install.cmake)

if(SEQTUNE_PYTHON)
  include(cmake/python.cmake)
endif()
