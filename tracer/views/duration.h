/* Durations as every view prints them: three decimals of the largest unit that fits. */
#pragma once

#include "base/text.h"

enum {
    DURATION_WIDTH = 12,
    BRIEF_DURATION_WIDTH = 8
};

/* Fills the column with "    4.210 us", and no NUL. Hot path: once a call in the tree. */
void duration_fill(char column[static DURATION_WIDTH], uint64_t ns);

void text_add_duration_column(struct text *text, uint64_t ns);

/* "4.210 us", for a sentence. */
void text_add_duration(struct text *text, uint64_t ns);

/* "  4.21us": three digits, for a table with many columns. */
void text_add_brief_duration_column(struct text *text, uint64_t ns);
