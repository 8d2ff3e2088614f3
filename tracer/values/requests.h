/* What -A and --if ask for, each `FUNCTION: EXPR`, and compiling that for one function. */
#pragma once

#include "tracer/values/draft.h"

/* A function, an import or an inlined instance. */
struct subject {
    struct module *module;           /* whose globals and types an expression may use */
    const struct function *function; /* or NULL */
    const char *name;                /* a linkage name or a source name; NULL for the function's */
    uint64_t near;
    bool is_import, is_inlined;
    const struct prototype *prototype; /* or NULL */
};

/* The --if of one function. */
struct conditions {
    struct recipes verdicts; /* empty if none made sense for it, so that no call passes */
    struct bytes description;
};

struct requests;

/* Returns NULL after filling `error`. */
struct requests *requests_create(const struct value_options *options, struct error *error);
void requests_destroy(struct requests *requests);

const struct strings *requests_patterns(const struct requests *requests);
bool requests_have_conditions(const struct requests *requests);

/* Fills `extras`, which holds until the next call. */
MUST_CHECK bool requests_compile(struct requests *requests, const struct subject *subject,
                                 const struct extras **extras, struct error *error);

/* `number` is from `struct extras`. NULL if it is none. */
struct conditions *requests_conditions(const struct requests *requests, uint32_t number);

void requests_warn_of_unused(const struct requests *requests);
