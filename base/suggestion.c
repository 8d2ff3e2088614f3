#include "base/suggestion.h"

#include <ctype.h>
#include <stdbool.h>

enum {
    LONGEST_COMPARED = 127,
    SHORTEST_PART = 3
};

static bool same_letter(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *from, size_t from_length, const char *to, size_t to_length)
{
    uint8_t rows[3][LONGEST_COMPARED + 1] = {0};
    for (size_t i = 0; i <= from_length; i++) {
        uint8_t *row = rows[i % 3];
        const uint8_t *above = rows[(i + 2) % 3];
        const uint8_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= to_length; j++) {
            int best = row[j - 1] + 1;
            if (i > 0) {
                best = LESSER(best, above[j] + 1);
                best = LESSER(best, above[j - 1] + !same_letter(from[i - 1], to[j - 1]));
            }
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
                best = LESSER(best, two_above[j - 2] + 1);
            row[j] = best;
        }
    }
    return rows[from_length % 3][to_length];
}

/* Slips of the finger come first, then longer names that hold what was typed; else SIZE_MAX. */
static size_t name_distance(const char *typed, const char *name)
{
    size_t typed_length = strlen(typed);
    size_t name_length = strlen(name);
    size_t tolerance = LESSER((typed_length + 1) / 3, 3);
    size_t longer = GREATER(typed_length, name_length);
    size_t gap = longer - LESSER(typed_length, name_length);
    if (gap <= tolerance && longer <= LONGEST_COMPARED) {
        size_t distance = edit_distance(typed, typed_length, name, name_length);
        if (distance <= tolerance)
            return distance;
    }
    return typed_length >= SHORTEST_PART && strcasestr(name, typed) ? tolerance + gap : SIZE_MAX;
}

void suggestions_consider(struct suggestions *suggestions, const char *name)
{
    struct suggestion candidate = {name, name_distance(suggestions->typed, name)};
    if (candidate.distance == SIZE_MAX)
        return;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (strcmp(suggestions->items[i].name, name) == 0)
            return;
    }
    size_t at = suggestions->count;
    for (; at > 0 && suggestions->items[at - 1].distance > candidate.distance; at--) {
        if (at < SUGGESTIONS_MOST)
            suggestions->items[at] = suggestions->items[at - 1];
    }
    if (at < SUGGESTIONS_MOST)
        suggestions->items[at] = candidate;
    suggestions->count = LESSER(suggestions->count + 1, SUGGESTIONS_MOST);
}

void suggestions_describe(const struct suggestions *suggestions, const char *prefix,
                          struct text *text)
{
    for (size_t i = 0; i < suggestions->count; i++) {
        bool is_last = i + 1 == suggestions->count;
        const char *joint = is_last ? " or " : ", ";
        text_add_format(text, "%s'%s%s'%s", i ? joint : "; did you mean ", prefix,
                        suggestions->items[i].name, is_last ? "?" : "");
    }
}
