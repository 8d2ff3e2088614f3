/*
 * Errors: a fallible function returns false and fills one of these; `main` prints it, once.
 *
 * A message names the cause and the way out, in lower case and with no full stop.
 */
#pragma once

#include "base/attributes.h"

#include <errno.h>
#include <stdbool.h>

/* Decides the exit status. */
enum error_kind {
    ERROR_FAILURE,
    ERROR_USAGE,
    ERROR_NOT_EXECUTABLE,
    ERROR_NOT_FOUND,
};

struct error {
    enum error_kind kind;
    char message[1024];
};

/* `code` is an errno value whose text is appended, or 0. The arguments may point into `error`. */
PRINTF_LIKE(4)
void error_fill(struct error *error, enum error_kind kind, int code, const char *format, ...);

/* These are macros so that the compiler and the analyser both see that they yield false. */
#define error_of_kind(error, kind, ...) (error_fill(error, kind, 0, __VA_ARGS__), error_false())
#define error_set(error, ...) error_of_kind(error, ERROR_FAILURE, __VA_ARGS__)
#define error_from_errno(error, ...)                                                               \
    (error_fill(error, ERROR_FAILURE, errno, __VA_ARGS__), error_false())

static inline bool error_false(void)
{
    return false;
}

/* Like `notice`, but further lines, such as a quotation and a caret, are indented under it. */
void error_print(const struct error *error);

/* Prints "calltap: ..." as one line on stderr, with control characters made harmless. */
PRINTF_LIKE(1) void notice(const char *format, ...);
