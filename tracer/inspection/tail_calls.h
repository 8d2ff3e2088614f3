/*
 * The frames that tail calls have taken off the stack, read back from the code.
 *
 * A call that went to one function and is now in another got there by jumps. They are reported only
 * if the code allows no other way.
 */
#pragma once

#include "tracer/inspection/places.h"

/* Appends the address after each jump that led from the call to `callee`, the first jump first. */
void tail_calls_find(const struct loaded_modules *modules, uint64_t return_address,
                     const struct function *callee, struct addresses *jumps);
