/*
 * Surgery: one round of changes to an address space, all of whose threads are stopped.
 *
 * Writing code needs nothing of the process. Mapping memory takes one of its threads, and a seccomp
 * filter may rule that out.
 */
#pragma once

#include "symbols/module.h"
#include "tracer/process/inject.h"
#include "tracer/process/maps.h"

struct surgery {
    /* /proc/PID/mem, which writes to read-only pages too. */
    int memory;
    struct maps *maps;
    struct injection injection;
    bool can_inject;
    /* Why the last mapping failed. */
    struct error refusal;
};

void surgery_begin(struct surgery *surgery, int memory, struct maps *maps,
                   struct injector *injector, struct thread *thread);
void surgery_end(struct surgery *surgery);

/* Whether the process has been killed meanwhile, so that no failure is worth a word. */
bool surgery_is_moot(const struct surgery *surgery);

bool surgery_read(const struct surgery *surgery, uint64_t address, void *out, size_t size);
bool surgery_write(const struct surgery *surgery, uint64_t address, const void *bytes, size_t size);

/* Each returns an empty span if it fails. Code is placed where a rel32 joins it to all of `near`.
 */
struct span surgery_map_code(struct surgery *surgery, struct span near, size_t size);
struct span surgery_map_data(struct surgery *surgery, size_t size);
/* Maps a new memfd, which the process does not keep open; `*memfd` is ours for the same file. */
struct span surgery_map_shared(struct surgery *surgery, size_t size, int *memfd);

/* Empties `mapped`. Where no call can be injected the memory stays, and does no harm. */
void surgery_unmap(struct surgery *surgery, struct span *mapped);
