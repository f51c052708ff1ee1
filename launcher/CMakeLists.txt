file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(launcher STATIC ${sources})
target_link_libraries(launcher PUBLIC common)

add_executable(trace main.c)
target_link_libraries(trace PRIVATE launcher)
set_target_properties(trace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS trace DESTINATION bin)
