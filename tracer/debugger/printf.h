/* The `printf` command. The format is the user's, so each conversion is checked before it is used.
 */
#pragma once

#include "base/error.h"

struct debugger;

bool printf_command(struct debugger *debugger, const char *arguments, struct error *error);
