/*
 * Stepping by source line, by gdb's rules, so that both stop at the same places.
 *
 * The thread is single-stepped, and calls are run over at full speed. A line that takes long, as a
 * loop does, is run at full speed too, and then the other threads run with it.
 */
#pragma once

#include "tracer/debugger/motion.h"

enum stride {
    STRIDE_INTO,
    STRIDE_OVER,
    /* Over, and on through any jump back: `until`. */
    STRIDE_ONWARD,
};

/* On arrival, `entered` is the inlined call that has been stepped into, or NULL. */
enum progress_made step_line(struct debugger *debugger, enum stride stride,
                             const struct scope **entered);

/* One instruction, or the whole of a call. */
enum progress_made step_instruction_over(struct debugger *debugger);

/* Until the frame, which is inlined and live, has ended. */
enum progress_made step_out_of_inlined(struct debugger *debugger, const struct frame *frame);

/* The thread is at a function's first instruction: takes it to where `break` would stop. */
enum progress_made step_past_prologue(struct debugger *debugger);
