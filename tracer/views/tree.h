/* The call tree: what `replay`, the live tree, a crash report and `history` all print. */
#pragma once

#include "tracer/views/reading.h"

/* Adds the whole tree to the reading's output. */
void tree_print(struct reading *reading);

/*
 * The live tree: prints on `output_fd` the trace that arrives on `trace_fd`, which it takes over,
 * as it arrives. The recorder has filtered it. Returns at the end of the trace, or as soon as the
 * output fails; a reader of the output that went away is no error.
 */
MUST_CHECK bool tree_print_live(int trace_fd, int output_fd, const struct view_options *options,
                                struct error *error);

/* Prints the last `calls` calls of a fresh reader: those of thread `tid`, or of all if it is 0. */
MUST_CHECK bool tree_print_last(struct trace_reader *reader, uint32_t calls, int32_t tid,
                                int output_fd, const struct view_options *options,
                                struct error *error);
