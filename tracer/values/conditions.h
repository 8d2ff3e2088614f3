/*
 * Conditions: whether a call passes its function's --if.
 *
 * The probes work out what needs the program's registers and memory, and put it in the payloads.
 * The verdict is reached here, since only the recorder knows a call's duration, and the result of a
 * function that left by a tail call. Several conditions on one function are alternatives.
 */
#pragma once

#include "tracer/values/captures.h"

enum verdict {
    VERDICT_FAILS, /* also where the expression cannot be evaluated, as through a NULL pointer */
    VERDICT_HOLDS,
    VERDICT_AWAITS_RETURN,
};

struct conditions;

/* Those of the function with this description, or NULL if it has none. */
const struct conditions *captures_conditions(const struct captures *captures,
                                             struct bytes description);

enum verdict conditions_at_entry(const struct conditions *conditions, struct bytes arguments);

/* `result` is of the function's own description, and empty if the call did not return. */
bool conditions_at_exit(const struct conditions *conditions, struct bytes arguments,
                        struct bytes result, uint64_t duration_ns);
