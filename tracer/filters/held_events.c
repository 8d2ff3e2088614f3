#include "tracer/filters/held_events.h"

struct batch held_events_batch(struct held_events *held)
{
    size_t offset = 0;
    ARRAY_EACH(event, &held->events) {
        event->payload = event->payload_size ? held->payloads.items + offset : NULL;
        offset += event->payload_size;
    }
    return (struct batch){held->events.items, held->events.count};
}

void held_events_deinit(struct held_events *held)
{
    ARRAY_FREE(&held->events);
    ARRAY_FREE(&held->payloads);
}
