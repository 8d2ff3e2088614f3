/*
 * A draft: one capture being written, from a prototype and what the options add to it.
 *
 * A set of captures has one draft, whose memory serves every function in turn.
 */
#pragma once

#include "symbols/prototype.h"
#include "tracer/expressions/staged.h"
#include "tracer/values/captures.h"
#include "tracer/values/sketch.h"

struct variable_list ARRAY_OF(struct variable);

/* What -A and --if want of one function. */
struct extras {
    struct variable_list arguments;
    struct staged_words words;
    uint32_t conditions;
};

struct draft {
    bool hides_values;
    struct description_head head;
    ARRAY(struct result_register) registers;
    struct sketch arguments, tail;
    /* Filled by `draft_finish`: the registers and errno, and then the tail's steps. */
    struct steps result;
    struct buffer description;
};

void draft_init(struct draft *draft, const struct value_options *options);
void draft_deinit(struct draft *draft);

/* `prototype` is NULL if there is none. */
void draft_start(struct draft *draft, const struct prototype *prototype, bool shows_names,
                 const struct extras *extras);
/* The result of another capture, whose last `tail_length` steps are its tail, seen after a `ret`.
 */
void draft_start_at_return_site(struct draft *draft, const struct capture *callee,
                                size_t tail_length);
/* Adds the registers that hold most results. */
void draft_widen(struct draft *draft, bool wants_errno);

/* Valid until the draft starts again. */
struct capture draft_finish(struct draft *draft);
