/*
 * The encoder's hot loops: ordinary enters and returns in one context, from a batch or from a walk.
 *
 * They write what the general path would, and stop at anything else. A run is no larger than a
 * walk, and a call adds less to any column than it counts for there, so a run makes room only once.
 */
#include "base/protobuf.h"
#include "tracer/stacks/walker.h"
#include "tracer/trace/encoding.h"

_Static_assert((int)WALK_CALL_SIZE >= 2 * VARINT_MAX_SIZE, "an operation has up to two numbers");

/* What a loop keeps in registers. */
struct run {
    struct encoder *encoder;
    uint8_t *operations, *times;
    struct change_writer changes;
    /* That of the stack before the run. */
    size_t depth;
    bool has_slack;
};

/* For a number that is nearly always below 128, or else means that the program gave us time. */
HOT uint8_t *put_small(uint8_t *out, uint64_t number)
{
    if (UNLIKELY(number >= 0x80))
        return varint_put(out, number);
    *out = number;
    return out + 1;
}

HOT struct run run_begin(struct encoder *encoder, bool has_slack)
{
    return (struct run){
        .encoder = encoder,
        .operations = column_begin(encoder, COLUMN_OPERATIONS, WALK_SIZE),
        .times = column_begin(encoder, COLUMN_TIMES, WALK_SIZE),
        .changes = changes_begin(encoder, WALK_SIZE / WALK_CALL_SIZE, WALK_SIZE),
        .depth = encoder->stack->frames.count,
        .has_slack = has_slack,
    };
}

HOT void run_put_payload(struct run *run, const struct plain_call *call, bool is_exit)
{
    uint64_t *history = (uint64_t *)run->encoder->history.words;
    changes_encode(history + run->encoder->known.items[call->function].slot_offset +
                       is_exit * HISTORY_WORDS,
                   &run->changes, call->payload, run->has_slack);
}

HOT bool run_enter(void *state, const struct plain_call *call)
{
    struct run *run = state;
    const struct known_function *known = &run->encoder->known.items[call->function];
    size_t size = call->payload.size, operation_size = known->operation_size;
    if (UNLIKELY(!operation_size))
        return false;

    uint64_t operation = known->operation | (size ? FORM_ENTER_WITH_PAYLOAD : FORM_ENTER);
    memcpy(run->operations, &operation, sizeof(operation));
    run->operations += operation_size;
    run->times = put_small(run->times, call->elapsed_ns);
    if (size) {
        run->operations = put_small(run->operations, size);
        run_put_payload(run, call, false);
    }
    return true;
}

HOT bool run_leave(void *state, const struct plain_call *call)
{
    struct run *run = state;
    run->times = put_small(run->times, call->elapsed_ns);
    run->operations = put_small(run->operations, call->payload.size << FORM_BITS | FORM_RETURN);
    if (call->payload.size)
        run_put_payload(run, call, true);
    return true;
}

/* Most calls end in the run that they began in, and never reach the encoder's stack. */
HOT void run_leave_open(const struct run *run, uint32_t function, uint64_t time_ns,
                        struct bytes arguments)
{
    struct open_frame frame = {time_ns, run->encoder->known.items[function].number, arguments.size,
                               0};
    open_stack_push(run->encoder->stack, frame, arguments.data, &run->encoder->open);
}

HOT void run_end(const struct run *run, size_t enters)
{
    struct encoder *encoder = run->encoder;
    encoder->totals.calls += enters;
    encoder->totals.events += 2 * enters + run->depth - encoder->stack->frames.count;
    column_end(encoder, COLUMN_OPERATIONS, run->operations);
    column_end(encoder, COLUMN_TIMES, run->times);
    changes_end(encoder, run->changes);
}

static void encoder_advance(struct encoder *encoder, uint64_t time_ns)
{
    encoder->totals.end_ns = GREATER(encoder->totals.end_ns, time_ns);
    encoder->time_ns = time_ns;
}

/* A run over a batch, with the enters whose calls it has not ended. */
struct batch_run {
    struct run run;
    const struct event **open, **open_end;
    uint64_t time_ns;
    size_t enters;
    ptrdiff_t room;
};

HOT bool batch_run_take(struct batch_run *batch, const struct event *event)
{
    struct encoder *encoder = batch->run.encoder;
    struct plain_call call = {.function = event->function,
                              .elapsed_ns = event->time_ns - batch->time_ns,
                              .payload = {event->payload, event->payload_size}};
    batch->room -= WALK_CALL_SIZE + event->payload_size;
    if (UNLIKELY(batch->room < 0 || event->time_ns < batch->time_ns ||
                 event->function >= encoder->known.count))
        return false;

    if (event->kind == EVENT_ENTER) {
        if (UNLIKELY(!run_enter(&batch->run, &call)))
            return false;
        *batch->open_end++ = event;
        batch->enters++;
        return true;
    }
    if (UNLIKELY(event->kind != EVENT_EXIT || event->how != HOW_RETURN || event->stopped_ns))
        return false;
    if (LIKELY(batch->open_end > batch->open))
        batch->open_end--;
    else if (encoder->stack->frames.count)
        open_stack_pop(encoder->stack, &encoder->open);
    else
        return false;
    return run_leave(&batch->run, &call);
}

const struct event *encoder_add_plain(struct encoder *encoder, const struct event *event,
                                      const struct event *end)
{
    const struct context context = encoder->stack->context;
    const uint8_t flags = encoder->stack->coroutine_flag;
    const struct event *open[WALK_SIZE / WALK_CALL_SIZE];
    struct batch_run batch = {run_begin(encoder, false), open, open,
                              encoder->time_ns,          0,    WALK_SIZE};
    for (; LIKELY(event < end && is_in_context(event, &context) && event->flags == flags) &&
           batch_run_take(&batch, event);
         event++)
        batch.time_ns = event->time_ns;

    for (const struct event **enter = open; enter < batch.open_end; enter++)
        run_leave_open(&batch.run, (*enter)->function, (*enter)->time_ns,
                       (struct bytes){(*enter)->payload, (*enter)->payload_size});
    run_end(&batch.run, batch.enters);
    encoder_advance(encoder, batch.time_ns);
    return event;
}

HOT void run_end_walk(void *state, const struct walk_balance *balance)
{
    const struct run *run = state;
    for (size_t count = balance->closed; count; count--)
        open_stack_pop(run->encoder->stack, &run->encoder->open);
    for (const struct frame *frame = balance->opened; frame < balance->opened_end; frame++)
        run_leave_open(run, frame->function, frame->entered_ns,
                       (struct bytes){frame->arguments, frame->arguments_size});
    run_end(run, balance->enters);
}

UNHOISTED void encoder_add_walk(struct encoder *encoder, struct walk *walk)
{
    if (!encoder_is_at(encoder, &walk->model) || walk->model.time_ns != encoder->time_ns ||
        walk->model.depth > encoder->stack->frames.count)
        return;
    encoder_cover_functions(encoder, walk_function_bound(walk));
    struct run run = run_begin(encoder, true);
    walk_run(walk, (struct outlet){run_enter, run_leave, run_end_walk, READ_AHEAD}, &run);
    encoder_advance(encoder, walk->thread->now_ns);
}
