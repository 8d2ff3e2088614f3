/*
 * The prompt: lines from standard input, edited with libedit if that is a terminal.
 *
 * It never reads past the end of a line, since the program shares the input.
 */
#pragma once

#include "base/text.h"

#include <stdbool.h>

struct debugger;
struct prompt;

struct prompt *prompt_create(struct debugger *debugger);
void prompt_destroy(struct prompt *prompt);

/* Whether a person is typing. */
bool prompt_is_interactive(const struct prompt *prompt);

enum answer {
    ANSWER_LINE,
    /* Ctrl-C. */
    ANSWER_WITHDRAWN,
    ANSWER_END,
};

/* Replaces `line`. */
enum answer prompt_read(struct prompt *prompt, const char *label, struct text *line);
