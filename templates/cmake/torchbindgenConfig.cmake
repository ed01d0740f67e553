# torchbindgen_bind(<package> TARGET <library> HEADERS <file or folder>...
#                   [SPECS <folder>] [OUTPUT <folder>] [ARGUMENTS <flag>...])
#
# Adds the target <package>_bindings, which builds <OUTPUT>/<package> from a library of this
# project, with that library's include folders, definitions and libraries.
find_program(TORCHBINDGEN_COMMAND regenerate-bindings REQUIRED)

function(torchbindgen_bind package)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET;SPECS;OUTPUT" "HEADERS;ARGUMENTS")
  if(NOT TARGET "${arg_TARGET}" OR NOT arg_HEADERS OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: torchbindgen_bind(<package> TARGET <library> HEADERS <file>...)")
  endif()
  set(work "${CMAKE_CURRENT_BINARY_DIR}/bindings")
  if(NOT arg_SPECS)
    set(arg_SPECS "${work}/specs")
  endif()
  if(NOT arg_OUTPUT)
    set(arg_OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/generated")
  endif()
  list(TRANSFORM arg_HEADERS PREPEND "--header=")

  get_target_property(type ${arg_TARGET} TYPE)
  if(type STREQUAL "INTERFACE_LIBRARY")
    set(side INTERFACE_)
  endif()
  set(includes "$<TARGET_PROPERTY:${arg_TARGET},${side}INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${arg_TARGET},${side}COMPILE_DEFINITIONS>")
  _torchbindgen_libraries(${arg_TARGET} "" libraries)
  list(TRANSFORM libraries PREPEND "--link=")

  add_custom_target(${package}_bindings ALL
    COMMAND ${CMAKE_COMMAND} -E env "CXX=${CMAKE_CXX_COMPILER}"
      "CMAKE_CXX_COMPILER_LAUNCHER=$<JOIN:${CMAKE_CXX_COMPILER_LAUNCHER},$<SEMICOLON>>"
      "${TORCHBINDGEN_COMMAND}" "--package=${package}" ${arg_HEADERS} ${libraries}
      "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>"
      "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
      "--specs=${arg_SPECS}" "--output=${arg_OUTPUT}" "--build-dir=${work}" ${arg_ARGUMENTS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMAND_EXPAND_LISTS VERBATIM USES_TERMINAL)
  add_dependencies(${package}_bindings ${arg_TARGET})
endfunction()

# What to link for a library: itself, then all that it links, short of libtorch.
function(_torchbindgen_libraries library ancestors result)
  string(REGEX REPLACE "^\\$<(LINK_ONLY|BUILD_INTERFACE):(.*)>$" "\\2" library "${library}")
  set(found "")
  if(library IN_LIST ancestors OR library MATCHES "^::@|^(torch|c10)(_[a-z_]+)?$|^(torch|caffe2)::"
     OR library MATCHES "/lib(torch|c10|kineto)[a-z_]*\\.(so|a)")
    # The extension links the libtorch that Python has loaded.
  elseif(NOT TARGET "${library}")
    set(found "${library}")
  else()
    get_target_property(original ${library} ALIASED_TARGET)
    if(original)
      set(library ${original})
    endif()
    get_target_property(type ${library} TYPE)
    get_target_property(imported ${library} IMPORTED)
    if(type MATCHES "STATIC|OBJECT" AND NOT imported)
      set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    endif()
    if(type STREQUAL "OBJECT_LIBRARY")
      set(found "$<JOIN:$<TARGET_OBJECTS:${library}>,$<SEMICOLON>--link=>")
    elseif(NOT type STREQUAL "INTERFACE_LIBRARY")
      set(found "$<TARGET_FILE:${library}>")
    endif()
    get_target_property(dependencies ${library} INTERFACE_LINK_LIBRARIES)
    if(dependencies)
      foreach(dependency IN LISTS dependencies)
        _torchbindgen_libraries("${dependency}" "${ancestors};${library}" further)
        list(REMOVE_ITEM found ${further} "")  # a static library must follow all that use it
        list(APPEND found ${further})
      endforeach()
    endif()
  endif()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()
