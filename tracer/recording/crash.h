/* The report on a thread that is about to die of a signal. */
#pragma once

#include "base/text.h"
#include "tracer/probes/task.h"

/* Appends the signal, the faulting function with its file and line, and the backtrace. */
void crash_describe(struct text *text, struct task *task, const siginfo_t *signal);
