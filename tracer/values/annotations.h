/*
 * Annotations: what a prototype says beyond C's types, in the words that begin with `$`.
 *
 * They name flags, tie a buffer to its length, and say how a function reports failure. The manual's
 * page on values lists them.
 */
#pragma once

#include "symbols/prototype.h"
#include "tracer/values/sketch.h"

/* Why a declared function's annotations make no sense, or NULL. The caller frees it. */
char *annotations_check(const struct type *function, bool is_variadic);

/* One argument, name and all. `name` may be NULL. The prototype need have no annotation. */
void annotated_argument(struct sketch *sketch, const struct prototype *prototype, size_t index,
                        const char *name);

/* Steps for the entry that emit nothing: they note where the call will write its output. */
void annotated_output_note(struct sketch *sketch, const struct prototype *prototype);

/* The result, why it failed, and that output. */
void annotated_result(struct sketch *sketch, const struct prototype *prototype);
bool annotated_result_needs_errno(const struct prototype *prototype);
