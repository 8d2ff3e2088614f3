/* Showing values: `print` and its kin. */
#pragma once

#include "base/error.h"
#include "tracer/debugger/memos.h"

struct debugger;

/* Takes `/4xw` off the front, if it is there. `letters` are those that the command knows. */
MUST_CHECK bool format_take(const char **cursor, const char *letters, struct format *format,
                            struct error *error);

/* `Value returned is $1 = 42`, for a result that is in the current thread's registers. */
void data_say_result(struct debugger *debugger, const struct variable *result);

/* Shows each `display` that makes sense in the selected frame. */
void displays_show(struct debugger *debugger);
