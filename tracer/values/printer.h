/* The printer's insides: it runs a template over a payload. */
#pragma once

#include "tracer/values/description.h"
#include "tracer/values/print.h"

struct printer {
    /* NULL for a walk that only looks for code pointers. */
    struct text *text;
    const struct value_style *style;
    /* Running short marks the whole print as failed; so does a damaged template. */
    struct cursor payload;
    struct bytes registers;
    uint64_t error_number;
    struct argument_spans *spans;    /* or NULL */
    struct addresses *code_pointers; /* or NULL */

    size_t argument_count;
    int64_t last_number;
    unsigned depth;
    size_t marks_run;
};

/* False if the payload does not fit the template. */
bool printer_run(struct printer *printer, struct bytes template);

void printer_begin_unnamed_argument(struct printer *printer);
void printer_add_address(struct printer *printer, uint64_t address);

struct run {
    struct bytes bytes;
    bool is_cut, is_unreadable;
};

struct run cursor_run(struct cursor *payload);
/* What a pointer leads to, or else the pointer. `run` is NULL if nothing was recorded. */
void printer_add_string(struct printer *printer, uint64_t pointer, const struct run *run,
                        size_t character_size);
