/*
 * A test that spans a whole call, as --if does, split into what can be known when.
 *
 * Whatever reads the program's state at the entry becomes a word that the entry's probe records;
 * whatever reads memory through `$ret`, a word that the return's probe records. The verdict needs
 * only those words, the result's registers, `$errno` and `$duration`, so it can be run later.
 */
#pragma once

#include "tracer/expressions/expression.h"

enum {
    STAGED_MOST_WORDS = 32,
    /* The operands of STEP_CONTEXT in a verdict. The last two are followed by a word's number. */
    STAGED_DURATION = CONTEXT_FIRST_FREE,
    STAGED_ERRNO,
    STAGED_ENTRY_WORD,
    STAGED_EXIT_WORD = STAGED_ENTRY_WORD + STAGED_MOST_WORDS,
};

struct recipes ARRAY_OF(struct recipe);

/* Several tests on one function may share these; each appends its own. */
struct staged_words {
    struct recipes at_entry, at_exit;
    bool needs_result, needs_errno;
};

/* `$ret`, if the function has a result, is one of the scope's variables. */
MUST_CHECK bool expression_compile_staged(const char *text, const struct expression_scope *scope,
                                          struct pool *pool, struct staged_words *words,
                                          struct recipe *verdict, struct error *error);
