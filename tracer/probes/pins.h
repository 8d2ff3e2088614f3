/*
 * Pins: the places where interrupted code will go on without our hearing of it.
 *
 * A return address is always a valid place to enter, and a stopped thread's own pc is mapped to the
 * stubs when it resumes. That leaves the pcs in signal frames, and those of preempted goroutines.
 */
#pragma once

#include "tracer/probes/task.h"

/* Appends the pcs in the signal frames on the stacks of the space's threads. */
void pins_find_in_signal_frames(const struct space *space, struct addresses *pins);

/* Appends whatever points into a Go program from its goroutines' stacks; false if it is stripped.
 */
bool pins_find_in_goroutines(const struct image *image, const struct thread *reader,
                             struct addresses *pins);
