/*
 * Stops: the PROBE_STOPs that the breakpoints and the current motion need.
 *
 * An address has one stop, however many want it, and whoever is told of it looks at the pc. A
 * condition goes into the stub only to spare the tracer: the verdict is always reached again.
 */
#pragma once

#include "base/error.h"

struct debugger;

/* Has each image wish for what is wanted now. One whose stops stay the same is not planned again.
 */
void stops_place(struct debugger *debugger);

/* The program is stopped: places them and patches them in. Fails if a breakpoint found no place. */
MUST_CHECK bool stops_install(struct debugger *debugger, struct error *error);
