// Sends an aggregator the bytes of a transcript, and checks that it answers as the transcript says.
//
//   replay_wire TRANSCRIPT AGENT_KEY OPERATOR_KEY
//
// A line is "agent|operator sends|gets NAME BASE64". An answer may have gained fields since.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/program.h"
#include "transport/key_file.h"
#include "transport/socket.h"

enum {
    PATIENCE_MS = 20000
};

// What depends on the moment, or is worded for people.
static const char *const free_fields[] = {"server_time_ns", "message", "notices", NULL};

static void *connect_with(void *context, const char *key_path)
{
    void *socket = zmq_socket(context, ZMQ_DEALER);
    g_autoptr(GError) error = NULL;
    KeyFile key;

    key_file_read(key_path, NULL, &key, &error);
    g_assert_no_error(error);
    g_autofree char *address = address_format(&key.servers.items[0]);
    g_autofree char *endpoint = g_strconcat("tcp://", address, NULL);

    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, &key.server_key, sizeof(CurveKey));
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, &key.own.public_key, sizeof(CurveKey));
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, &key.own.secret_key, sizeof(CurveKey));
    socket_set(socket, ZMQ_RCVTIMEO, PATIENCE_MS);
    socket_set(socket, ZMQ_LINGER, 0);
    g_assert_cmpint(zmq_connect(socket, endpoint), ==, 0);
    return socket;
}

static size_t value_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(uint32_t);
    }
}

static const ProtobufCMessage *reply_in(Arena *arena, const ProtobufCBinaryData *page)
{
    return message_decompress(arena, &pfleet__reply__descriptor, page->data, page->len,
                              REPLY_SIZE_MAX, NULL);
}

static bool messages_agree(Arena *arena, const ProtobufCMessage *then, const ProtobufCMessage *now);

// The only bytes in an answer are a page's, and each reply in the transcript fits one.
static bool values_agree(Arena *arena, ProtobufCType type, const void *then, const void *now)
{
    switch (type) {
    case PROTOBUF_C_TYPE_STRING:
        return strcmp(*(char *const *)then, *(char *const *)now) == 0;
    case PROTOBUF_C_TYPE_MESSAGE:
        return messages_agree(arena, *(void *const *)then, *(void *const *)now);
    case PROTOBUF_C_TYPE_BYTES:
        return messages_agree(arena, reply_in(arena, then), reply_in(arena, now));
    case PROTOBUF_C_TYPE_DOUBLE: // its last bits depend on the order of the arithmetic
        return fabs(*(const double *)then - *(const double *)now) <=
               1e-12 * fabs(*(const double *)then);
    default:
        return memcmp(then, now, value_size(type)) == 0;
    }
}

static bool is_unset(ProtobufCType type, const void *value)
{
    return type == PROTOBUF_C_TYPE_STRING
               ? **(char *const *)value == '\0'
               : memcmp(value, &(ProtobufCBinaryData){0}, value_size(type)) == 0;
}

// A field that was unset may be one that has been added since. An enumeration's 0 has a meaning.
static bool fields_agree(Arena *arena, const ProtobufCFieldDescriptor *field, const void *then,
                         const void *now)
{
    const void *old = G_STRUCT_MEMBER_P(then, field->offset);
    const void *new = G_STRUCT_MEMBER_P(now, field->offset);

    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        return G_STRUCT_MEMBER(uint32_t, then, field->quantifier_offset) != field->id ||
               (G_STRUCT_MEMBER(uint32_t, now, field->quantifier_offset) == field->id &&
                values_agree(arena, field->type, old, new));
    }
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        return (field->type != PROTOBUF_C_TYPE_ENUM && is_unset(field->type, old)) ||
               values_agree(arena, field->type, old, new);
    }
    size_t count = G_STRUCT_MEMBER(size_t, then, field->quantifier_offset);
    bool agree = count == 0 || count == G_STRUCT_MEMBER(size_t, now, field->quantifier_offset);

    for (size_t i = 0; agree && i < count; i++) {
        size_t at = i * value_size(field->type);
        agree =
            values_agree(arena, field->type, *(char *const *)old + at, *(char *const *)new + at);
    }
    return agree;
}

// Names the first field that differs, from the inside out.
static bool messages_agree(Arena *arena, const ProtobufCMessage *then, const ProtobufCMessage *now)
{
    if (then == NULL || now == NULL || then->n_unknown_fields > 0) {
        fputs("a message is missing, or a field of it is no longer known\n", stderr);
        return false;
    }
    for (size_t i = 0; i < then->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &then->descriptor->fields[i];
        if (!g_strv_contains(free_fields, field->name) && !fields_agree(arena, field, then, now)) {
            fprintf(stderr, "%s.%s differs\n", then->descriptor->short_name, field->name);
            return false;
        }
    }
    return true;
}

// A `progress` may come at any time, and is passed over.
static GBytes *receive(void *socket, Arena *arena)
{
    for (;;) {
        g_auto(zmq_msg_t) frame;
        zmq_msg_init(&frame);
        g_assert_cmpint(zmq_msg_recv(&frame, socket, 0), >=, 0);
        const Pfleet__Envelope *envelope = socket_unpack(&frame, arena, NULL);
        if (envelope == NULL || envelope->body_case != PFLEET__ENVELOPE__BODY_PROGRESS) {
            return g_bytes_new(zmq_msg_data(&frame), zmq_msg_size(&frame));
        }
    }
}

static bool play(void *socket, const char *verb, const char *base64)
{
    const ProtobufCMessageDescriptor *type = &pfleet__envelope__descriptor;
    g_autoptr(Arena) arena = arena_new();
    size_t size = 0;
    g_autofree void *bytes = g_base64_decode(base64, &size);

    if (strcmp(verb, "sends") == 0) {
        return zmq_send(socket, bytes, size, 0) >= 0;
    }
    g_autoptr(GBytes) answer = receive(socket, arena);
    return messages_agree(arena, message_unpack(arena, type, bytes, size, NULL),
                          message_unpack(arena, type, g_bytes_get_data(answer, NULL),
                                         g_bytes_get_size(answer), NULL));
}

int main(int argc, char **argv)
{
    g_autofree char *transcript = NULL;
    bool agrees = true;

    program_init("replay_wire");
    if (argc != 4 || !g_file_get_contents(argv[1], &transcript, NULL, NULL)) {
        fputs("usage: replay_wire TRANSCRIPT AGENT_KEY OPERATOR_KEY\n", stderr);
        return 2;
    }
    void *context = zmq_ctx_new();
    void *agent = connect_with(context, argv[2]);
    void *operator_socket = connect_with(context, argv[3]);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(transcript), "\n", -1);

    for (char **line = lines; *line != NULL && agrees; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        g_assert_cmpuint(g_strv_length(words), ==, 4);
        agrees = play(strcmp(words[0], "agent") == 0 ? agent : operator_socket, words[1], words[3]);
        printf("%s: %s %s %s\n", agrees ? "ok" : "wrong", words[0], words[1], words[2]);
    }
    zmq_close(agent);
    zmq_close(operator_socket);
    zmq_ctx_term(context);
    return agrees ? 0 : 1;
}
