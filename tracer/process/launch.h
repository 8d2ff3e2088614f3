/*
 * Starting a program under ptrace.
 *
 * The program gets the descriptors, environment, limits, signal settings and process group that the
 * caller has, so the caller changes none of those until it has launched.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/types.h>

struct launch {
    const char *program;
    pid_t pid;
    /* Carries the errno of a failed exec. */
    int failure_fd;
};

/*
 * Forks a child, seizes it, and lets it exec `command` with `signal_mask`. Its first report is the
 * exec, or its end.
 */
MUST_CHECK bool launch_start(struct launch *launch, char *const *command,
                             const sigset_t *signal_mask, struct error *error);

/* Once the child has reported its exec or its end: whether the exec worked. */
MUST_CHECK bool launch_finish(struct launch *launch, struct error *error);
