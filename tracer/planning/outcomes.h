/*
 * Outcomes: what became of each thing that was selected. `list` prints them, and `info` their sums.
 */
#pragma once

#include "disasm/code.h"
#include "symbols/scopes.h"
#include "tracer/planning/selection.h"
#include "tracer/stacks/catalog.h"

/* Of a function, of one site of a library call, or of an inlined instance. */
struct outcome {
    uint64_t file_address;
    enum traced_kind kind;
    /* The worst of its probes. */
    enum tally_kind result;
    /* NULL for TALLY_JUMP. */
    const char *reason;
    /* The function itself, or the one whose code holds it. */
    const struct function *function;
    /* Of an inlined instance. */
    const struct scope *scope;
    /* NULL if it is that function's name. */
    const char *name;
    /* Where the code that it stands for is: for a library call, the library. */
    struct module *module;
};

struct outcomes ARRAY_OF(struct outcome);

/* Appends them: the functions first, by address. `plan` may be NULL if it has no calls. */
void selection_outcomes(const struct selection *selection, const struct plan *plan,
                        struct outcomes *outcomes);

const char *outcome_name(const struct outcome *outcome);

/* The code that the selection's functions and plans refer to. */
struct code selection_code(const struct selection *selection);
