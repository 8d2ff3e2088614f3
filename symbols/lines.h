/*
 * Line tables, from an address to a line and back.
 *
 * A unit's table is decoded when an address or a file in it is first asked for.
 */
#pragma once

#include "symbols/functions.h"

/* A run of instructions that belong to one line. */
struct line {
    struct span span;
    struct source_place place; /* line 0 is code that belongs to no line */
    bool is_statement;         /* the span's start is a place to stop at */
    bool is_prologue_end;
};

struct lines ARRAY_OF(struct line);

/* Of several rows at one address, the last statement wins, as in gdb. */
bool module_line_at(struct module *module, uint64_t file_address, struct line *line);

/* Appends every row that begins in `span`, by address. Rows at one address have empty spans. */
void module_lines_in(struct module *module, struct span span, struct lines *lines);

/*
 * Appends the places to break at for FILE:LINE: the first statement of that line in each function
 * or inlined instance. `file` is a path, or its last parts. A line with no code stands for the next
 * one that has some. Returns whether the module has such a file.
 */
bool module_find_line(struct module *module, const char *file, unsigned line, struct lines *found);

/* Where `break FUNCTION` stops: past the prologue, or at the entry where locations hold there. */
uint64_t function_after_prologue(struct module *module, const struct function *function);
