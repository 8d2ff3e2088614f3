#include "tracer/listing/loader_cache.h"

#include "base/array.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_BYTES = 64 << 20,
    FLAGS_X86_64_LIBRARY = 0x0303
};

static const char magic[] = "glibc-ld.so.cache1.1";

/* As in glibc's dl-cache.h. Strings are at offsets from the start of this. */
struct header {
    char magic[sizeof magic - 1];
    uint32_t count;
    uint32_t unread[6];
};

struct entry {
    uint32_t flags, soname, path, unused;
    uint64_t capabilities;
};

static void read_file(struct loader_cache *cache)
{
    cache->is_read = true;
    SCOPED_FD int fd = open("/etc/ld.so.cache", O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size > MOST_BYTES)
        return;
    cache->bytes = memory_allocate((size_t)status.st_size + 1, 1);
    ssize_t size = read(fd, cache->bytes, (size_t)status.st_size);
    cache->size = (size_t)GREATER(size, 0);
}

const char *loader_cache_find(struct loader_cache *cache, const char *soname)
{
    if (!cache->is_read)
        read_file(cache);
    /* Before glibc 2.32, a table in an older format came first. */
    const char *start =
        cache->size ? memmem(cache->bytes, cache->size, magic, strlen(magic)) : NULL;
    size_t size = start ? cache->size - (size_t)(start - cache->bytes) : 0;
    struct header header;
    if (size < sizeof header)
        return NULL;
    memcpy(&header, start, sizeof header);

    size_t count = LESSER(header.count, (size - sizeof header) / sizeof(struct entry));
    for (size_t i = 0; i < count; i++) {
        struct entry entry;
        memcpy(&entry, start + sizeof header + i * sizeof entry, sizeof entry);
        if (entry.flags == FLAGS_X86_64_LIBRARY && !entry.capabilities && entry.soname < size &&
            entry.path < size && strcmp(start + entry.soname, soname) == 0)
            return start + entry.path;
    }
    return NULL;
}

void loader_cache_deinit(struct loader_cache *cache)
{
    free(cache->bytes);
    *cache = (struct loader_cache){0};
}
