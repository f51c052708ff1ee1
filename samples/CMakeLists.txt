foreach(sample vector_add streams graph nvtx)
  add_executable(${sample} ${sample}.cu)
  target_link_libraries(${sample} PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
