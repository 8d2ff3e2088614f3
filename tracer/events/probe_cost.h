/* What a probe costs on this machine, measured by running real stubs in our own process. */
#pragma once

#include "tracer/events/clock.h"

/*
 * The nanoseconds that an entry and an exit by jumps add to a call, without values; or 0 if this
 * process may not run generated code. Takes about 0.2 ms, and borrows the calling thread's GS base.
 */
double probe_cost_measure(const struct event_clock *clock);
