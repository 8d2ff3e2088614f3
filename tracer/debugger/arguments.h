/*
 * The arguments of `run`: words as a shell expands them, and `<`, `>`, `>>`, `2>` and `2>&1`.
 *
 * No shell is started, so the first program that the process runs is the one being debugged.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

enum {
    STANDARD_STREAMS = 3
};

/* All zeros is an empty one. */
struct arguments {
    /* The program first, and NULL last. */
    ARRAY(char *) words;
    /* What each stream is redirected to, or 0. */
    int streams[STANDARD_STREAMS];
};

MUST_CHECK bool arguments_parse(struct arguments *arguments, const char *program, const char *text,
                                struct error *error);
void arguments_deinit(struct arguments *arguments);

/* Exchanges our own streams with the redirected ones: once before the fork, and once after. */
void arguments_swap_streams(struct arguments *arguments);

/* Appends `word` so that `arguments_parse` reads it back unchanged. */
void text_add_shell_word(struct text *text, const char *word);
