/* Completion: the commands, functions, variables and files that the end of a line may become. */
#pragma once

#include "base/array.h"
#include "base/pool.h"

struct debugger;

struct completions {
    /* Where in the line the word begins. */
    size_t offset;
    /* In order, each once. */
    struct strings words;
    struct pool pool;
};

/* `completions` is all zeros. */
void completions_find(struct completions *completions, struct debugger *debugger, const char *line);
void completions_deinit(struct completions *completions);
