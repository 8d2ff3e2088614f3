/* Where a thread's own variables are, found without running any of its code. */
#pragma once

#include "tracer/inspection/places.h"
#include "tracer/process/thread.h"

/* The thread's TLS block for `module`. False if it has none yet, or for a library without glibc. */
bool thread_storage_find(const struct thread *thread, const struct loaded_modules *modules,
                         const struct module *module, uint64_t *block);
