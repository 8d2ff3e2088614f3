#include "tracer/planning/module_cache.h"

#include <sys/stat.h>

struct identity {
    uint64_t device, inode, size;
    struct timespec changed;
};

struct cached_module {
    struct identity identity;
    struct module *module;
    /* The next one with this inode. */
    struct cached_module *next;
};

static struct module *find(const struct module_cache *cache, const struct identity *identity,
                           const char *path)
{
    const struct cached_module *cached = map_get(&cache->by_inode, identity->inode);
    for (; cached; cached = cached->next)
        if (memcmp(&cached->identity, identity, sizeof *identity) == 0 &&
            strcmp(module_facts(cached->module)->path, path) == 0)
            return cached->module;
    return NULL;
}

static struct module *keep(struct module_cache *cache, const struct identity *identity,
                           struct module *module)
{
    if (module) {
        struct cached_module cached = {*identity, module,
                                       map_get(&cache->by_inode, identity->inode)};
        map_put(&cache->by_inode, identity->inode, memory_copy(&cached, sizeof cached));
    }
    return module;
}

struct module *module_cache_open(struct module_cache *cache, int fd,
                                 const struct module_source *source, struct error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0) {
        error_from_errno(error, "cannot examine %s", source->path);
        return NULL;
    }
    struct identity identity = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                status.st_mtim};
    struct module *module = find(cache, &identity, source->path);
    return module ? module : keep(cache, &identity, module_open_fd(fd, source, error));
}

struct module *module_cache_open_bytes(struct module_cache *cache, struct bytes image,
                                       const struct module_source *source, struct error *error)
{
    struct identity identity = {.size = image.size};
    struct module *module = find(cache, &identity, source->path);
    return module ? module : keep(cache, &identity, module_open_bytes(image, source, error));
}

void module_cache_deinit(struct module_cache *cache)
{
    MAP_EACH(entry, &cache->by_inode) {
        for (struct cached_module *cached = entry->value, *next; cached; cached = next) {
            next = cached->next;
            module_close(cached->module);
            free(cached);
        }
    }
    map_deinit(&cache->by_inode);
}
