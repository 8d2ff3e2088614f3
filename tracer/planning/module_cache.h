/*
 * The modules of a session, each opened once however many processes load it.
 *
 * A file is known by its path, its inode and the time of its last change, so a program that is
 * rebuilt and run again is a new module. All zeros is an empty cache.
 */
#pragma once

#include "base/map.h"
#include "symbols/module.h"

struct module_cache {
    struct map by_inode;
};

struct module *module_cache_open(struct module_cache *cache, int fd,
                                 const struct module_source *source, struct error *error);
/* For the vDSO, which is the same in every process. */
struct module *module_cache_open_bytes(struct module_cache *cache, struct bytes image,
                                       const struct module_source *source, struct error *error);

/* Closes every module. */
void module_cache_deinit(struct module_cache *cache);
