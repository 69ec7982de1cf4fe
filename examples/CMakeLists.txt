add_executable(heat heat.c)
target_link_libraries(heat PRIVATE cuda_headers ${CMAKE_DL_LIBS} m)

add_executable(conjugate_gradients conjugate_gradients.c)
target_link_libraries(conjugate_gradients PRIVATE warpmark::warpmark m)
set_target_properties(conjugate_gradients PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
