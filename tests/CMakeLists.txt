# The programs find the real driver, unless a test puts the stand-in on LD_LIBRARY_PATH.
set(CMAKE_SKIP_BUILD_RPATH ON)

function(standin name library version)
  add_library(standin_${name} SHARED standin/${name}.c)
  target_link_libraries(standin_${name} PUBLIC cuda_headers Threads::Threads ${ARGN})
  target_compile_options(standin_${name} PRIVATE -Wno-unused-parameter)
  set_target_properties(standin_${name} PROPERTIES OUTPUT_NAME ${library} SOVERSION ${version}
                        LIBRARY_OUTPUT_DIRECTORY standin)
endfunction()
standin(driver cuda 1 ${CMAKE_DL_LIBS})
standin(cupti cupti 13 standin_driver)

function(program name source)
  add_executable(${name} programs/${source})
  target_include_directories(${name} PRIVATE ../include)
  target_link_libraries(${name} PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS} ${ARGN})
endfunction()
program(gpu_work gpu_work.c standin_driver)
program(gpu_work_with_cupti gpu_work.c standin_cupti)
target_compile_definitions(gpu_work_with_cupti PRIVATE USES_CUPTI)
