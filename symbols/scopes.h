/*
 * What the source has in scope at an address: inlined calls, parameters, locals and globals.
 *
 * For a frame that is not the innermost, pass its return address less one. Recipes here may use
 * STEP_CONTEXT with the operands below; a stub can run those that do not.
 */
#pragma once

#include "symbols/location.h"

enum context_word {
    CONTEXT_CFA,      /* used only where the CFI is not a plain register and offset */
    CONTEXT_TLS_BASE, /* the thread's TLS block for this module */
    /* Plus a register's number: its low 8 bytes when the function was entered. */
    CONTEXT_ENTRY_VALUE = 0x100,
    /* Operands from here up are the caller's own. */
    CONTEXT_FIRST_FREE = 0x1000,
};

/* A function, or one inlined instance of a function. */
struct scope {
    const char *name; /* the source name, as `function_name` gives it */
    uint64_t entry;
    struct spans spans;
    struct source_place place;       /* of its declaration */
    struct source_place call_place;  /* of an inlined instance's call */
    const struct scope *caller;      /* what it is inlined into; NULL for a function */
    const struct function *function; /* whose code it is part of */
};

struct scope_list ARRAY_OF(const struct scope *);

/* The innermost one, or NULL where there is no DWARF. `caller` leads to the others. */
const struct scope *module_scope_at(struct module *module, uint64_t file_address);

/* Appends the instances inlined into a function, at any depth, callers first. */
void function_inlined_scopes(struct module *module, const struct function *function,
                             struct scope_list *found);
/* Appends every inlined instance that has this source name or linkage name. */
void module_find_inlined(struct module *module, const char *name, struct scope_list *found);

/* In source order, located at `file_address`; at the scope's entry, as they were passed. */
struct variables scope_parameters(struct module *module, const struct scope *scope,
                                  uint64_t file_address);
/* Those of the blocks that hold `file_address`, innermost block first. */
struct variables scope_locals(struct module *module, const struct scope *scope,
                              uint64_t file_address);

/*
 * A global or file-static variable by its qualified name, or NULL. The unit that holds the address
 * `near` is tried first; it may be 0.
 */
const struct variable *module_find_global(struct module *module, const char *name, uint64_t near);

/* What a caller's DWARF says about one of its calls. Recipes run in the caller's frame. */
struct call_site {
    /* The callee: an entry in this module, a linkage name, or a recipe. Any may be absent. */
    uint64_t target;
    const char *target_name;
    struct recipe target_recipe;
    struct recipe value; /* what it passed in the register that was asked for */
};

/*
 * The way to answer CONTEXT_ENTRY_VALUE. The value is the callee's only if the target is that
 * function: otherwise a tail call came between.
 */
bool module_call_site(struct module *module, uint64_t return_address, unsigned register_number,
                      struct call_site *site);
