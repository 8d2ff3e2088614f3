#include "tracer/tui/spans.h"

bool spans_init(struct spans *spans, const char *path, const struct filter_options *filters,
                struct error *error)
{
    *spans = (struct spans){.reader = trace_reader_open(path, error), .filters = filters};
    if (!spans->reader)
        return false;
    spans->outline = trace_reader_outline(spans->reader);
    spans->filter = filter_create(filters, trace_reader_catalog(spans->reader), error);
    return spans->filter;
}

void spans_deinit(struct spans *spans)
{
    filter_destroy(spans->filter);
    trace_reader_close(spans->reader);
    ARRAY_FREE(&spans->keyed);
}

uint64_t call_key(const struct event *event)
{
    uint64_t start_ns = event->time_ns;
    if (event->kind == EVENT_EXIT)
        start_ns -= event->duration_ns + event->stopped_ns;
    uint64_t frame = (uint64_t)event->stack << 44 ^ (uint64_t)event->depth << 22 ^ event->function;
    return start_ns + frame * 0x9e3779b97f4a7c15;
}

struct batch spans_add_keys(struct spans *spans, struct batch batch)
{
    spans->keyed.count = 0;
    ARRAY_APPEND(&spans->keyed, batch.items, batch.count);
    ARRAY_EACH(event, &spans->keyed) {
        if (event->kind == EVENT_ENTER)
            event->number = call_key(event);
    }
    return (struct batch){spans->keyed.items, spans->keyed.count};
}

struct batch chunk_next(struct trace_reader *reader, size_t chunk)
{
    const struct trace_outline *outline = trace_reader_outline(reader);
    struct batch batch = trace_reader_next(reader);
    bool is_past = chunk + 1 < outline->chunks.count &&
                   trace_reader_position(reader) > outline->chunks.items[chunk + 1].offset;
    return is_past ? (struct batch){0} : batch;
}

/* After a seek: the next events of the snapshot, with their keys. What follows it stays packed. */
static struct batch spans_next_open(struct spans *spans, bool is_first)
{
    if (!is_first && !trace_reader_has_events_at_hand(spans->reader))
        return (struct batch){0};
    struct batch batch = trace_reader_next(spans->reader);
    bool is_snapshot = batch.count && batch.items[0].flags & EVENT_EARLIER;
    return is_snapshot ? spans_add_keys(spans, batch) : (struct batch){0};
}

static bool spans_is_open_at(struct spans *spans, uint64_t key, size_t chunk)
{
    trace_reader_seek(spans->reader, chunk);
    for (struct batch batch = spans_next_open(spans, true); batch.count;
         batch = spans_next_open(spans, false)) {
        ARRAY_EACH(event, &batch) {
            if (event->kind == EVENT_ENTER && event->number == key)
                return true;
        }
    }
    return false;
}

/* The last chunk before `end` whose snapshot is as `is_open` says; `first` is taken to be so. */
static size_t spans_bisect(struct spans *spans, uint64_t key, bool is_open, size_t first,
                           size_t end)
{
    while (first + 1 < end) {
        size_t middle = first + (end - first) / 2;
        *(spans_is_open_at(spans, key, middle) == is_open ? &first : &end) = middle;
    }
    return first;
}

size_t spans_find_start(struct spans *spans, uint64_t key, size_t chunk)
{
    return spans_bisect(spans, key, false, 0, chunk + 1);
}

size_t spans_seek_end(struct spans *spans, uint64_t key, size_t chunk)
{
    chunk = spans_bisect(spans, key, true, chunk, spans->outline->chunks.count);
    trace_reader_seek(spans->reader, chunk);
    return chunk;
}

static bool spans_hides_callees(const struct spans *spans, const struct event *enter,
                                const struct folds *folds)
{
    return enter->depth + 1 == spans->filters->depth ||
           folds_has(folds, enter->number, enter->depth);
}

/*
 * Gives a sum over the threads at the start of `chunk`, each by the outermost call that hides its
 * callees. Or 0, if a thread has no such call or there are coroutines, which come and go unseen.
 */
static uint64_t spans_sum_covers(struct spans *spans, size_t chunk, const struct folds *folds)
{
    SCOPED_ARRAY ARRAY(bool) is_covered = {0};
    uint64_t sum = 1;
    size_t uncovered = 0;
    trace_reader_seek(spans->reader, chunk);
    filter_reset(spans->filter);
    for (struct batch batch = spans_next_open(spans, true); batch.count;
         batch = spans_next_open(spans, false)) {
        struct batch shown = filter_apply(spans->filter, batch);
        ARRAY_EACH(event, &shown) {
            if (event->flags & EVENT_ON_COROUTINE)
                return 0;
            bool *thread = TABLE_AT(&is_covered, event->thread);
            if (event->kind == EVENT_THREAD) {
                uncovered++;
            } else if (!*thread && spans_hides_callees(spans, event, folds)) {
                *thread = true;
                uncovered--;
                sum += event->number;
            }
        }
    }
    return uncovered ? 0 : sum;
}

bool spans_cover(struct spans *spans, size_t chunk, const struct folds *folds)
{
    if (!chunk || chunk + 1 >= spans->outline->chunks.count)
        return false;
    const struct trace_chunk *start = &spans->outline->chunks.items[chunk];
    if (start[0].before.threads != start[1].before.threads ||
        start[0].before.lost_events != start[1].before.lost_events)
        return false;
    uint64_t sum = spans_sum_covers(spans, chunk, folds);
    return sum && sum == spans_sum_covers(spans, chunk + 1, folds);
}
