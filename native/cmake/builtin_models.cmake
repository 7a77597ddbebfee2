# Writes builtin_models.inc: the bundled ONNX files as C strings, and a list of them.
set(models "")
if(SEQTUNE_BUILTIN_MODELS)
  file(GLOB models CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime_plugin/models/*.onnx)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${models})
endif()

set(arrays "")
set(entries "")
foreach(model IN LISTS models)
  get_filename_component(name ${model} NAME_WE)
  file(READ ${model} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char ${name}_onnx[] = {${bytes}};\n")
  string(APPEND entries "{\"${name}\", ${name}_onnx, sizeof ${name}_onnx},")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/builtin_models.inc
  CONTENT "${arrays}#define SQ_BUILTIN_ENTRIES ${entries}\n")
