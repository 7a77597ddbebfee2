cmake_minimum_required(VERSION 3.20)
project(seqtune VERSION 1.0.0 LANGUAGES C
  DESCRIPTION "Legal, near-optimal tunables for a problem size and a machine")

option(SEQTUNE_BUILTIN_MODELS "Compile the bundled models into the library" ON)
option(SEQTUNE_PYTHON "Build the Python extension modules" OFF)
option(SEQTUNE_WERROR "Treat compiler warnings as errors" OFF)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE
   AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

add_subdirectory(native)
