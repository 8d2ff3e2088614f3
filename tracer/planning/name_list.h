/* Lists of well-known linkage names, which every function of a module may be tested against. */
#pragma once

#include <stdbool.h>

/* `list` ends with NULL. In its entries `?` is any character, and a last `*` any ending. */
static inline bool name_list_has(const char *const *list, const char *name)
{
    for (; *list; list++) {
        const char *wanted = *list, *at = name;
        while (*at && *wanted != '*' && (*wanted == *at || *wanted == '?'))
            wanted++, at++;
        if (*wanted == '*' || (!*wanted && !*at))
            return true;
    }
    return false;
}
