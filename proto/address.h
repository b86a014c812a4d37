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

// Reads HOST, HOST:PORT, [IPV6]:PORT, or :PORT and *:PORT for every interface.
bool address_parse(const char *text, Address *address, GError **error);
char *address_format(const Address *address);

bool address_is_wildcard(const Address *address);
bool address_is_loopback(const Address *address);

// The tcp:// endpoints that the name stands for. ZeroMQ itself would try only the first.
GStrv address_resolve(const Address *address, GError **error);
