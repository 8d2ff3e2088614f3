/*
 * Captures: what to record of a function's calls.
 *
 * A capture is a recipe for the entry, a recipe for the return, and a description of the two
 * payloads. The description is self-contained: a trace stores it, and `print.h` needs nothing else.
 * Equal captures are one object, so their addresses may be compared. All live as long as their set.
 */
#pragma once

#include "base/error.h"
#include "base/option.h"
#include "symbols/scopes.h"

enum {
    VALUES_DEFAULT_STRING_LENGTH = 64,
    VALUES_MAX_STRING_LENGTH = 16000,
    VALUES_MAX_DEREF = 6,
};

struct value_options {
    bool hides_values;         /* --no-values */
    unsigned string_length;    /* --string-length; 0 for the default */
    unsigned deref;            /* --deref */
    struct strings arguments;  /* -A, each `FUNCTION: EXPR` */
    struct strings conditions; /* --if, each `FUNCTION: EXPR` */
    struct strings prototypes; /* --proto, each some declarations or `@FILE` */
};

extern const struct option_group value_option_group;

/* A stub can run both recipes, and neither can fail. Either may have no steps. */
struct capture {
    /* As the function sees its first instruction: rsp points at the return address. */
    struct recipe arguments;
    /* At a `ret`, or at the return site if `captures_at_return_site` made it. */
    struct recipe result;
    struct bytes description;
};

struct captures;

/* Reads the prototypes and checks the expressions' syntax. Returns NULL after filling `error`. */
struct captures *captures_create(const struct value_options *options, struct error *error);
void captures_destroy(struct captures *captures);

/*
 * These three return NULL only if an -A or --if names the function and makes no sense for it.
 *
 * A function's prototype is that of --proto; or the built-in one, in a C library or for a static
 * program's function with no DWARF; or else DWARF's. Without any, the capture holds just the result
 * registers, for the sake of a caller that jumped here. `name` is the name under which it was
 * selected, such as that of the IFUNC that it implements; or NULL for its own.
 */
const struct capture *captures_for_function(struct captures *captures, struct module *module,
                                            const struct function *function, const char *name,
                                            struct error *error);
/*
 * A call from `module` into a library, by the linkage name that the caller used. The last resort is
 * the declaration in that module's own DWARF.
 */
const struct capture *captures_for_import(struct captures *captures, struct module *module,
                                          const char *name, struct error *error);
/* The start of an inlined instance. It has no result. */
const struct capture *captures_for_inlined(struct captures *captures, struct module *module,
                                           const struct scope *scope, struct error *error);

/*
 * The capture for the return site of a call to `callee`, which is NULL if it is not known. Use its
 * `result` and its `description`, and `result_adapt` for the frames that it ends.
 *
 * With `may_end_others` it also holds errno and every common result register, as the functions that
 * the callee jumped to may need. Under --no-values it holds only what an --if needs.
 */
const struct capture *captures_at_return_site(struct captures *captures,
                                              const struct capture *callee, bool may_end_others);

/* Whether a system library's function of this name can do without that library's DWARF. */
bool captures_has_prototype(struct captures *captures, const char *name);

/* The FUNCTION of each -A and --if: patterns that are to be probed, even under a -P. */
const struct strings *captures_subjects(const struct captures *captures);

/* At the end of a run: warns of each -A, --if and --proto that applied to no function. */
void captures_warn_of_unused(const struct captures *captures);
