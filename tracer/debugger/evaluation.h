/*
 * Expressions in a session: what their names mean at a place in the program, and their values.
 *
 * A name is sought in the frame, in its module, among `$` values, and then in the other modules.
 */
#pragma once

#include "tracer/expressions/expression.h"
#include "tracer/inspection/frame_machine.h"

struct debugger;

/* A place that expressions are compiled for. Recipes then hold no file address. */
struct context {
    struct debugger *debugger;
    struct loaded_module loaded;
    const struct scope *scope;
    uint64_t file_address;
    struct variables variables;
    /* Something compiled here holds a value that may differ next time, such as that of `$count`. */
    bool is_volatile;
    /* The thread whose storage other modules' variables are in, or NULL. */
    const struct task *task;
};

/* `scope` and `result`, which becomes `$ret`, may be NULL. */
struct context context_at(struct debugger *debugger, struct loaded_module loaded,
                          const struct scope *scope, uint64_t file_address,
                          const struct variable *result, struct pool *pool);

MUST_CHECK bool context_compile_test(struct context *context, const char *text, struct pool *pool,
                                     struct recipe *test, struct error *error);

/* Runs such a test, and says why if it cannot. */
MUST_CHECK bool test_run(struct recipe test, const struct machine *machine, bool *holds,
                         struct error *error);

/* An expression in the selected frame, or among the globals if there is none. Start from zeros. */
struct evaluation {
    struct context context;
    struct frame_machine machine;
    struct expression expression;
    struct pool pool;
};

void evaluation_deinit(struct evaluation *evaluation);
#define SCOPED_EVALUATION SCOPED(evaluation_deinit)

/* Fills in only the context and the machine. */
void evaluation_init(struct evaluation *evaluation, struct debugger *debugger);

/* This changes nothing, even if the expression is an assignment. */
MUST_CHECK bool evaluation_compile(struct evaluation *evaluation, struct debugger *debugger,
                                   const char *text, struct error *error);

/* Compiles it, and carries out an assignment, to the program or to a `$name`. */
MUST_CHECK bool evaluate(struct evaluation *evaluation, struct debugger *debugger, const char *text,
                         struct error *error);

MUST_CHECK bool evaluate_word(struct debugger *debugger, const char *text, uint64_t *word,
                              struct error *error);
MUST_CHECK bool evaluate_truth(struct debugger *debugger, const char *text, bool *holds,
                               struct error *error);

/* Appends a value as `print` shows it. `format` is one of its letters, or 0. */
void value_print(struct text *text, struct debugger *debugger, const struct variable *value,
                 const struct machine *machine, char format);

/* A value of this type, at most 8 bytes long, whose bytes are those of `word`. */
struct variable value_of_word(const struct type *type, uint64_t word, struct pool *pool);
struct variable value_at_address(const struct type *type, uint64_t address, struct pool *pool);
