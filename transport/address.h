// HOST:PORT, as people write it and as ZeroMQ needs it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ADDRESS_DEFAULT "127.0.0.1:7420"

typedef struct {
    char host[256]; // without brackets
    uint16_t port;
} Address;

enum {
    ADDRESSES_MAX = 64
};

typedef struct {
    size_t count;
    Address items[ADDRESSES_MAX];
} AddressList;

// Reads HOST, HOST:PORT, [IPV6]:PORT, or :PORT and *:PORT for every interface.
bool address_parse(const char *text, Address *address, GError **error);
char *address_format(const Address *address);

// Appends the addresses of a list with commas, but for those that are there already.
bool address_list_parse(const char *text, AddressList *list, GError **error);
char *address_list_format(const AddressList *list);

// For a flag that may be repeated: checks `value`, and joins it to the text in *list, which starts
// as NULL and is never freed.
bool address_flag_add(const char **list, const char *value, GError **error);

bool address_is_same(const Address *one, const Address *other);
bool address_is_wildcard(const Address *address);
bool address_is_loopback(const Address *address);

// The tcp:// endpoints that the name stands for. ZeroMQ itself would try only the first.
GStrv address_resolve(const Address *address, GError **error);
