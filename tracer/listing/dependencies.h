/*
 * The libraries that a program would load at start-up, found as its loader would find them.
 *
 * Nothing is run, not even the loader, so this is safe on a program that is not trusted.
 */
#pragma once

#include "tracer/planning/planner.h"

/* Opens `path` and all that it needs, in the loader's order. A missing library is a warning. */
MUST_CHECK bool dependencies_open(struct planner *planner, const char *path,
                                  struct program *program, struct error *error);
