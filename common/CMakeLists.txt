file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(common STATIC ${sources})
target_link_libraries(common PUBLIC c_options sanitisers ZLIB::ZLIB ${CMAKE_DL_LIBS})
