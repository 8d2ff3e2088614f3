/*
 * A frame as recipes see it: its registers, its CFA, what it was passed, and the thread's storage.
 *
 * Memory reads as it would with no tracer: where we have patched code, the file's bytes show.
 */
#pragma once

#include "tracer/inspection/backtrace.h"

struct frame_machine {
    struct machine machine;
    const struct loaded_modules *modules;
    /* NULL before the program has started. Memory is then what the files hold. */
    struct backtrace *backtrace;
    struct frame frame;
    /* The one that the recipes belong to. */
    const struct module *module;
    /* How many callers deep the search for an entry value is. */
    unsigned depth;
};

struct frame_machine frame_machine(struct backtrace *backtrace, const struct frame *frame);
struct frame_machine frame_machine_of_files(const struct loaded_modules *modules);

/* From now on it runs the recipes of another module. */
void frame_machine_use_module(struct frame_machine *machine, const struct loaded_module *loaded);
