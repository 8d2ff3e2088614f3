/*
 * Watchpoints, in the processor's four debug registers.
 *
 * The registers cover all the memory that working out the expression reads, so `watch list->head`
 * notices a new `list` too. A write there only has it worked out again; a new value is what stops.
 */
#pragma once

#include "tracer/debugger/breakpoints.h"

/* For an expression in the selected frame. With `is_location`, only where its value now is. */
MUST_CHECK bool watchpoint_create(struct debugger *debugger, struct breakpoint *breakpoint,
                                  bool is_location, struct error *error);
void watchpoint_destroy(struct watchpoint *watchpoint);

MUST_CHECK bool watchpoint_check_condition(struct breakpoint *breakpoint, struct error *error);

/* `Old value = 1`, `New value = 2`. */
void watchpoint_say_change(const struct watchpoint *watchpoint);

/* The address that its frame returns to; 0 if it needs no frame. `cfa` is rsp there. */
uint64_t watchpoint_scope_end(const struct watchpoint *watchpoint, uint64_t *cfa);

/* Takes the present values without stopping for them, since `set var` may have changed one. */
void watchpoints_refresh(struct debugger *debugger);

/* Deletes those that need a frame. The others are compiled again for the next program. */
void watchpoints_forget_process(struct debugger *debugger);

void watchpoints_arm(struct debugger *debugger, struct numbered_thread *thread);
void watchpoints_disarm(const struct task *task);

/* If a debug register raised the signal, keeps it from the program and returns true. */
bool watchpoints_claim(const struct debugger *debugger, struct task *task, const siginfo_t *signal);

/* The thread may have written to watched memory; or have returned from a watchpoint's frame. */
void watchpoints_judge(struct debugger *debugger, struct numbered_thread *thread);
void watchpoints_judge_scopes(struct debugger *debugger, struct numbered_thread *thread);
