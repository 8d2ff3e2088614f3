/* The parser: a command and its arguments in, an invocation out. */
#pragma once

#include "tracer/cli/command.h"

enum cli_request {
    REQUEST_RUN,
    REQUEST_HELP,
    REQUEST_VERSION,
};

/*
 * `invocation` has only its command set. `arguments[0]` is skipped, and the rest may be reordered.
 * Parsing ends early at --help or --version.
 */
MUST_CHECK bool invocation_parse(struct invocation *invocation, int count, char **arguments,
                                 enum cli_request *request, struct error *error);

void invocation_deinit(struct invocation *invocation);
