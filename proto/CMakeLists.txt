find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(name pfleet pprof)
    add_custom_command(
        OUTPUT ${generated}/proto/${name}.pb-c.c ${generated}/proto/${name}.pb-c.h
        COMMAND ${PROTOC_C} --c_out=${generated} proto/${name}.proto
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
        DEPENDS ${name}.proto)
endforeach()

add_library(proto STATIC ${generated}/proto/pfleet.pb-c.c ${generated}/proto/pprof.pb-c.c)
target_link_libraries(proto PUBLIC PkgConfig::libprotobuf-c)
