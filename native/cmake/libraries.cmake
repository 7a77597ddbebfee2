# libseqtune, shared and static. Both export the header's symbols and no others.
add_library(seqtune SHARED $<TARGET_OBJECTS:seqtune_objects>)
set_target_properties(seqtune PROPERTIES SOVERSION 1) # SEQTUNE_ABI_VERSION
target_link_libraries(seqtune PRIVATE m)

# Hidden symbols in an archive still clash with its user's. So the archive holds one object, linked
# from all the others, in which they are local. Apple's linker makes them so by itself.
set(merged ${CMAKE_CURRENT_BINARY_DIR}/seqtune${CMAKE_C_OUTPUT_EXTENSION})
if(APPLE)
  set(localize "")
else()
  set(localize COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged})
endif()
add_custom_command(OUTPUT ${merged}
  COMMAND ${CMAKE_LINKER} -r -o ${merged} $<TARGET_OBJECTS:seqtune_objects>
  ${localize}
  DEPENDS seqtune_objects $<TARGET_OBJECTS:seqtune_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
set_target_properties(seqtune_objects PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
add_library(seqtune_static STATIC ${merged})
set_target_properties(seqtune_static PROPERTIES
  OUTPUT_NAME seqtune EXPORT_NAME static LINKER_LANGUAGE C)
target_link_libraries(seqtune_static INTERFACE m)

foreach(library seqtune seqtune_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
endforeach()
# For add_subdirectory: the names that find_package gives.
add_library(seqtune::seqtune ALIAS seqtune)
add_library(seqtune::static ALIAS seqtune_static)
