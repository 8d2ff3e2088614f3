/* A stopped thread's registers: `info registers`, and changing one. */
#pragma once

#include "tracer/probes/task.h"

struct debugger;

/* The low `size` bytes of the register with this DWARF number. */
bool registers_write(struct task *task, unsigned number, const void *bytes, size_t size);

bool registers_list(struct debugger *debugger, const char *arguments, struct error *error);
