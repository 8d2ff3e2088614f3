/* Testing how a string begins. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* `text` may be NULL, as a name from DWARF may. */
static inline bool starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}
