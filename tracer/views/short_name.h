/* Short names: C++ and Rust names without the template arguments that fill a screen. */
#pragma once

#include "base/text.h"

/*
 * `std::vector<int, std::allocator<int> >::push_back` gives `std::vector::push_back`. Operators
 * stay whole, and so does the frame of Rust's `<Type as Trait>::method`.
 */
void text_add_short_name(struct text *text, const char *name);
