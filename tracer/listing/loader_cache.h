/* /etc/ld.so.cache, which tells glibc's loader where libraries are. All zeros is an unread one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct loader_cache {
    bool is_read;
    char *bytes;
    size_t size;
};

/* The path of the x86-64 library with this soname, or NULL. */
const char *loader_cache_find(struct loader_cache *cache, const char *soname);
void loader_cache_deinit(struct loader_cache *cache);
