/*
 * The file that a recording goes to. Traces hold secrets, so it is created with mode 0600.
 *
 * It has a temporary name until the recording is known to have begun, so a `record` that fails to
 * start leaves the trace that was there alone. A device, a FIFO and "-" are written directly.
 */
#pragma once

#include "base/error.h"

struct trace_output {
    int fd;
    /* The PATH.old that was there, deleted but not yet freed; or -1. */
    int retired_fd;
    char *path;
    /* NULL once the file has its name, or if it is written directly. */
    char *temporary_path;
};

MUST_CHECK bool trace_output_open(struct trace_output *output, const char *path,
                                  struct error *error);

/* Call it once the program runs or is attached. The trace that was there becomes PATH.old. */
MUST_CHECK bool trace_output_commit(struct trace_output *output, struct error *error);

/* Closes it, and removes it if it still has its temporary name. */
void trace_output_close(struct trace_output *output);
