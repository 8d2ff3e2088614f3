/* Numbers as people type them. Each parser takes the whole of `typed`, less the space around it. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* "1000", "0x3e8". */
MUST_CHECK bool number_parse(const char *typed, uint64_t *number, struct error *error);

/* "500ms", "1.5s"; the units are ns, us, ms, s, m and h, and only 0 needs none. */
MUST_CHECK bool time_parse(const char *typed, uint64_t *nanoseconds, struct error *error);

/* "4096", "64M", "1.5GiB"; K, M, G and T are powers of 1024. */
MUST_CHECK bool size_parse(const char *typed, uint64_t *bytes, struct error *error);

/* These write what the parsers read, exactly, in the largest unit that needs no fraction. */
void time_unparse(uint64_t nanoseconds, struct text *text);
void size_unparse(uint64_t bytes, struct text *text);
