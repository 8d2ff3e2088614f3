/*
 * Driving a stopped task through our own code: the tracer runs the probes, and emulates what it
 * can.
 *
 * No int3 is ever lifted, so no other thread can slip past one. Each of these stops short of the
 * program's next instruction once the task has reached a PROBE_STOP.
 */
#pragma once

#include "tracer/probes/task.h"

enum claim {
    /* The signal is the program's. */
    CLAIM_NONE,
    /* A probe raised it. */
    CLAIM_OURS,
    /* A probe raised it, and the kernel merged it with the same signal, sent to the thread. */
    CLAIM_MERGED,
};

/*
 * Decides whose signal the task has stopped for and, if it is ours, does what the probe stopped
 * for. `has_moved` says whether its registers have changed since it was last resumed.
 */
enum claim task_claim_signal(struct task *task, const siginfo_t *signal, bool has_moved);

/* Whether rip, which is actual, is in no stub, hop or vacated byte. */
bool task_is_in_original_code(const struct task *task);

/* Brings rip back to the original code, without running any instruction that could not be undone.
 */
void task_surface(struct task *task);

/* Makes rip actual again, under the plans that are now in place. */
void task_submerge(struct task *task);

/* Runs the probes that come before a surfaced task's instruction, if they have not run. */
void task_arrive(struct task *task);

/* Runs the instruction at which a task has arrived; it surfaces again. */
void task_step_instruction(struct task *task);

/* Runs the task out of the stubs, single-stepping if it must. It surfaces if that does not work. */
void task_step_out(struct task *task);
