/* The value of one option: from what was typed into the field of a struct. */
#pragma once

#include "base/error.h"
#include "base/option.h"

/* `typed` is NULL if the option takes no value, and is kept if it takes a string. */
MUST_CHECK bool option_value_store(const struct option_value *value, const char *typed,
                                   void *options, struct error *error);

bool option_value_repeats(const struct option_value *value);

/* Frees what storing allocated. */
void option_value_deinit(const struct option_value *value, void *options);
