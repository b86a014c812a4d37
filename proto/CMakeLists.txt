find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
    OUTPUT ${generated}/proto/pfleet.pb-c.c ${generated}/proto/pfleet.pb-c.h
    COMMAND ${PROTOC_C} --c_out=${generated} proto/pfleet.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS pfleet.proto)

add_library(messages STATIC
    ${generated}/proto/pfleet.pb-c.c
    batch_builder.c
    batch_check.c
    batch_split.c
    message.c
    sort_key.c)
target_link_libraries(messages PUBLIC base PkgConfig::libprotobuf-c)

add_library(transport STATIC
    address.c
    key_file.c
    keyring.c
    link.c
    listener.c
    socket.c)
target_link_libraries(transport PUBLIC messages PRIVATE PkgConfig::libzmq)
