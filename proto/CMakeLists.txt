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

add_library(messages STATIC
    ${generated}/proto/pfleet.pb-c.c
    ${generated}/proto/pprof.pb-c.c
    batch_builder.c
    batch_check.c
    batch_split.c
    histogram.c
    capture_name.c
    histogram_spec.c
    capture_request.c
    host_facts.c
    message.c
    sort_key.c
    spans.c)
target_link_libraries(messages PUBLIC base PkgConfig::libprotobuf-c)

add_library(transport STATIC
    address.c
    failures.c
    key_file.c
    keyring.c
    link.c
    listener.c
    socket.c)
target_link_libraries(transport PUBLIC messages PRIVATE PkgConfig::libzmq)
