/* The frames on a space's stacks. */
#pragma once

#include "tracer/probes/task.h"
#include "tracer/process/unwind.h"

/* An unwinder that knows the modules now loaded. Walk only tasks that have surfaced. */
struct unwinder *space_unwinder(const struct space *space, pid_t tid);

/* On attach: tells the recorder of the probed calls that each stopped task is in. */
void space_inherit_frames(const struct space *space);
