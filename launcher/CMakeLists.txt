file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(launcher STATIC ${sources})
target_link_libraries(launcher PUBLIC common m)
target_include_directories(launcher SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})

file(GLOB viewer_files CONFIGURE_DEPENDS viewer/*.js viewer/*.css)
set_source_files_properties(viewer/html.c PROPERTIES OBJECT_DEPENDS "${viewer_files}"
  COMPILE_DEFINITIONS VIEWER_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/viewer")

add_executable(trace main.c)
target_link_libraries(trace PRIVATE launcher)
set_target_properties(trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS trace DESTINATION bin)
