set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

set(warnings -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla $<$<BOOL:${SEQTUNE_WERROR}>:-Werror>)

include(cmake/builtin_models.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(seqtune_objects OBJECT ${sources})
target_include_directories(seqtune_objects PUBLIC include src PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(seqtune_objects PRIVATE ${warnings} -Wpedantic -fno-math-errno)
target_link_libraries(seqtune_objects PUBLIC m)
set_source_files_properties(src/base/version.c
  PROPERTIES COMPILE_DEFINITIONS SQ_VERSION="${PROJECT_VERSION}")

include(cmake/libraries.cmake)
include(cmake/install.cmake)

if(SEQTUNE_PYTHON)
  include(cmake/python.cmake)
endif()
