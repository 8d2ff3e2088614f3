/*
 * The encoder: events in, columns out.
 *
 * It keeps its own copy of the open frames, with their arguments, so that it can write a snapshot
 * of them or leave calls out and still nest the rest. Each section's columns stand alone but for
 * those frames.
 */
#pragma once

#include "tracer/trace/metadata.h"
#include "tracer/trace/section.h"

struct encoder;

struct encoder *encoder_create(void);
void encoder_destroy(struct encoder *encoder);

void encoder_add(struct encoder *encoder, struct batch batch);

/* The same as `encoder_add` on the walk's events. */
void encoder_add_walk(struct encoder *encoder, struct walk *walk);

/*
 * In place of `encoder_add` while the output is full: it counts calls as lost, and encodes only
 * notices and the exits of calls that it has encoded.
 */
void encoder_skip(struct encoder *encoder, struct batch batch);
/* After skipping: encodes the count of what was lost, and the skipped calls that are still open. */
void encoder_resume(struct encoder *encoder);

/* The size of the columns so far. */
size_t encoder_size(const struct encoder *encoder);

/* Ends the section: trades its columns for `columns`, which are emptied. */
void encoder_take(struct encoder *encoder, struct columns *columns);

/* Between sections, and not while skipping: the live threads and the open frames. */
void encoder_take_snapshot(struct encoder *encoder, struct columns *columns);
/* Roughly. */
size_t encoder_snapshot_size(const struct encoder *encoder);

const struct trace_totals *encoder_totals(const struct encoder *encoder);
const struct function_order *encoder_functions(const struct encoder *encoder);
