# _native is the cffi binding, with the library and the trainer's batch calls linked in.
# Both distributions build the same one, since either may overwrite the other's.
# _fast has the calls that cffi is too slow for.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_COMPONENT) # a wheel for the stable ABI, which free-threaded builds lack
  set(abi USE_SABI 3.11)
endif()

file(GLOB_RECURSE trainer_sources CONFIGURE_DEPENDS trainer/*.c)
file(GLOB trainer_headers CONFIGURE_DEPENDS trainer/*_api.h)
set(headers ${CMAKE_CURRENT_SOURCE_DIR}/include/seqtune.h
  ${CMAKE_CURRENT_SOURCE_DIR}/include/seqtune_autotuner.h
  ${CMAKE_CURRENT_SOURCE_DIR}/include/seqtune_estimate.h
  ${CMAKE_CURRENT_SOURCE_DIR}/src/machine/architectures.h
  ${CMAKE_CURRENT_SOURCE_DIR}/src/autotuner/recall.h ${trainer_headers})
set(generator ${CMAKE_CURRENT_SOURCE_DIR}/python/generate_binding.py)
add_custom_command(OUTPUT _native.c
  COMMAND Python::Interpreter ${generator} _native.c ${headers}
  DEPENDS ${generator} ${headers})

Python_add_library(_native MODULE WITH_SOABI ${abi} _native.c ${trainer_sources})
target_include_directories(_native PRIVATE trainer src/autotuner src/machine)
target_link_libraries(_native PRIVATE seqtune_objects)
set_source_files_properties(_native.c PROPERTIES COMPILE_OPTIONS -O1)
set_source_files_properties(${trainer_sources} PROPERTIES COMPILE_OPTIONS "${warnings};-fno-math-errno")

Python_add_library(_fast MODULE WITH_SOABI ${abi} python/answer.c python/fast.c)
target_include_directories(_fast PRIVATE include src)
target_compile_options(_fast PRIVATE ${warnings})

install(TARGETS _native _fast DESTINATION runtime_plugin)
