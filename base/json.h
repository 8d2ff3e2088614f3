/* Strings for JSON output, whatever bytes they hold. */
#pragma once

#include "base/text.h"

/* Adds `string` in quotes, as `text_add_printable` shows it. */
void text_add_json(struct text *text, const char *string);

/* The same for text that is printable already. Hot path: once for each value of an export. */
void text_add_json_printable(struct text *text, const char *printable, size_t size);
