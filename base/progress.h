/*
 * A line on stderr that shows long work going on. It appears after a second, only on a terminal
 * where calltap is in the foreground, and leaves nothing behind.
 */
#pragma once

#include "base/attributes.h"

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *label;
    uint64_t next_draw_ns;
    bool is_drawn;
};

/* `label` is kept, not copied: "reading calltap.data". */
struct progress progress_begin(const char *label);

/* Costs one reading of the coarse clock. With a `total` of 0 it shows `done` and no percentage. */
void progress_update(struct progress *progress, uint64_t done, uint64_t total);

/* Erases the line. Call it before other output too: a later update draws the line again. */
void progress_clear(struct progress *progress);

#define SCOPED_PROGRESS SCOPED(progress_clear)
