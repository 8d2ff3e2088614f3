/*
 * The recipe compiler: code that gives what `recipe_run` gives.
 *
 * It needs no slow path. Whatever is rare or hard, a fault included, stops the thread, and the
 * tracer runs the whole probe. A recipe only reads, so nothing has to be undone.
 */
#pragma once

#include "disasm/stubs/builder.h"

/* Appends the recipe's bytes to the record that the builder is writing. */
void recipe_assemble_payload(struct builder *builder, struct recipe recipe);

/* Leaves the top word in rax, or goes to `failed`. The recipe emits nothing. */
void recipe_assemble_word(struct builder *builder, struct recipe recipe, struct label failed);

/* How many bytes the code of the payload may write. */
size_t recipe_room(struct recipe recipe);
