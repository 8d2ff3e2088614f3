/* Carrying out what is wished of an address space. */
#pragma once

#include "tracer/probes/task.h"

/* Does the planning now, while its threads may still run. */
void space_prepare(struct space *space);

/* For these two, every task is asleep, or else stopped and surfaced. */
void space_update(struct space *space);
/* Restores all the code, and gives back the memory and the GS bases. */
void space_clear(struct space *space);

/* A stopped task that can make system calls for us, or NULL. */
struct task *space_stopped_task(const struct space *space);

/* Opens the memory of a space that `is_hidden`, at the first stop of its one thread. */
void space_open_hidden(struct space *space, struct thread *thread);
