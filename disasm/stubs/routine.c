/*
 * The code of each kind of probe. `probe_run` is its twin, and changes with it.
 *
 * Most routines are lean: they copy registers, and change no flag. The rest begin by testing that
 * the tracer lives, and may then fault or stop.
 */
#include "disasm/stubs/routine.h"

#include "disasm/stubs/layout.h"
#include "disasm/stubs/recipe_code.h"

#include <assert.h>

enum {
    ROUTINE_ALIGNMENT = 32,
    PREFETCH_DISTANCE = 512,
};

struct routine {
    struct builder builder;
    struct assembler *assembler;
    struct routine_rows *rows;
    const struct probe *probe;
    /* The epilogue; the call for more room; and where that comes back, with the time stored. */
    struct label exit, no_room, has_time;
    /* A lean routine branches by `jrcxz`, which reaches only these: they lie just before it. */
    uint32_t near_exit, near_no_room;
};

static void add_row(struct routine *routine, struct routine_row row)
{
    row.offset = assembler_offset(routine->assembler);
    ARRAY_PUSH(routine->rows, row);
}

static void row_before_commit(struct routine *routine, enum frame frame)
{
    add_row(routine, (struct routine_row){.frame = frame});
}

static void row_after_commit(struct routine *routine)
{
    add_row(routine, (struct routine_row){.frame = routine->builder.frame, .is_committed = true});
}

static bool is_wide(const struct routine *routine)
{
    return routine->builder.frame == FRAME_WIDE;
}

/* The address `offset` bytes above the program's rsp. */
static struct place program_stack(const struct routine *routine, int32_t offset)
{
    return at(RSP, routine_depth(routine->builder.red_zone) + offset);
}

static void move_lean_frame(struct assembler *assembler, enum opcode direction)
{
    encode(assembler, direction, 8, RAX, at(RSP, ROUTINE_STACK(rax)));
    encode(assembler, direction, 8, RDX, at(RSP, ROUTINE_STACK(rdx)));
    encode(assembler, direction, 8, RCX, at(RSP, ROUTINE_STACK(rcx)));
}

static void move_wide_frame(struct assembler *assembler, enum opcode direction)
{
    encode(assembler, direction, 4, RAX, at(RSP, ROUTINE_STACK(flags)));
    encode(assembler, direction, 8, RSI, at(RSP, ROUTINE_STACK(rsi)));
    encode(assembler, direction, 8, RDI, at(RSP, ROUTINE_STACK(rdi)));
    encode(assembler, direction, 8, R10, at(RSP, ROUTINE_STACK(r10)));
    encode(assembler, direction, 8, R11, at(RSP, ROUTINE_STACK(r11)));
}

/* `pushf` and `popf` would take as long as the clock does. */
static void widen_frame(struct routine *routine)
{
    ASSEMBLE(routine->assembler, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto al */
    move_wide_frame(routine->assembler, OPCODE_MOV_M_R);
    row_before_commit(routine, FRAME_WIDE);
}

static void narrow_frame(struct routine *routine)
{
    move_wide_frame(routine->assembler, OPCODE_MOV_R_M);
    ASSEMBLE(routine->assembler, 0x04, 0x7f, 0x9e); /* add al, 127, which overflows from 1; sahf */
}

static void assemble_epilogue(struct routine *routine)
{
    row_after_commit(routine);
    if (is_wide(routine))
        narrow_frame(routine);
    move_lean_frame(routine->assembler, OPCODE_MOV_R_M);
    /* `ret`, taking what the site has pushed or stepped over. */
    ASSEMBLE(routine->assembler, 0xc2, routine_depth(routine->builder.red_zone) - 8, 0);
}

static void branch_if_rcx_is_zero(struct routine *routine, uint32_t near, struct label far)
{
    if (is_wide(routine)) {
        encode(routine->assembler, OPCODE_TEST, 8, RCX, in(RCX));
        builder_branch(&routine->builder, BRANCH_IF_EQUAL, far);
        return;
    }
    int32_t distance = (int32_t)(near - (assembler_offset(routine->assembler) + 2));
    assert(distance >= INT8_MIN);
    ASSEMBLE(routine->assembler, 0xe3, (uint8_t)distance);
}

static void assemble_prologue(struct routine *routine)
{
    struct assembler *assembler = routine->assembler;
    row_before_commit(routine, FRAME_NONE);
    move_lean_frame(assembler, OPCODE_MOV_M_R);
    row_before_commit(routine, FRAME_LEAN);
    if (!is_wide(routine))
        return;

    widen_frame(routine);
    encode_load(assembler, 8, RAX, at_control(CONTROL_LIVENESS));
    encode(assembler, OPCODE_UNARY_GROUP, 4, GROUP_TEST, at(RAX, 0));
    assemble_32(assembler, LIVENESS_DEAD);
    builder_branch(&routine->builder, BRANCH_IF_NOT_EQUAL, routine->exit);
}

static void assemble_condition(struct routine *routine)
{
    struct builder *builder = &routine->builder;
    struct label holds = builder_new_label(builder);
    recipe_assemble_word(builder, routine->probe->condition, holds);
    encode(routine->assembler, OPCODE_TEST, 8, RAX, in(RAX));
    builder_branch(builder, BRANCH_IF_EQUAL, routine->exit);
    builder_bind(builder, holds);
}

static void clear_marker(struct routine *routine)
{
    encode_store_constant(routine->assembler, 8, at_control(CONTROL_MARKER), 0);
}

/* Says that the call whose return address lay `offset` bytes above rsp has ended. */
static void set_marker(struct routine *routine, int32_t offset)
{
    encode(routine->assembler, OPCODE_LEA, 8, RAX, program_stack(routine, offset));
    encode(routine->assembler, OPCODE_UNARY_GROUP, 8, GROUP_NOT, in(RAX));
    encode_store(routine->assembler, 8, at_control(CONTROL_MARKER), RAX);
}

/* The marker is inverted so that `lea` can subtract it: ~a + b + 1 is b - a. */
static void exit_if_marked(struct routine *routine)
{
    encode_load(routine->assembler, 8, RCX, at_control(CONTROL_MARKER));
    encode(routine->assembler, OPCODE_LEA, 8, RCX,
           at_sum(RSP, RCX, program_stack(routine, -8).offset + 1));
    branch_if_rcx_is_zero(routine, routine->near_exit, routine->exit);
}

static int32_t room_needed(const struct routine *routine)
{
    return (int32_t)(RECORD_PAYLOAD + recipe_room(routine->probe->values));
}

/* Leaves the writer at the record. Threads that race on one cursor still stay below the limit. */
static void assemble_record_start(struct routine *routine)
{
    struct assembler *assembler = routine->assembler;
    struct builder *builder = &routine->builder;
    encode_load(assembler, 8, RDX, at_control(CONTROL_CURSOR));
    encode_load(assembler, 8, RCX, at_control(CONTROL_MINUS_LIMIT));
    encode(assembler, OPCODE_LEA, 8, RCX, at_sum(RCX, RDX, room_needed(routine)));
    /* The sum is negative if there is room. `bswap` fetches its top byte, and changes no flag. */
    ASSEMBLE(assembler, 0x48, 0x0f, 0xc9);
    encode_load(assembler, 1, RCX, in(RCX));
    branch_if_rcx_is_zero(routine, routine->near_no_room, routine->no_room);
    encode_load(assembler, 8, builder->writer, in(RDX));
    /* The reader's core has had the ring's lines since the last lap. Taking one back is slow. */
    encode(assembler, OPCODE_PREFETCH_GROUP, 4, GROUP_PREFETCHW, at(RDX, PREFETCH_DISTANCE));

    add_row(routine, (struct routine_row){.frame = builder->frame, .cause = PROBE_CAUSE_CLOCK});
    ASSEMBLE(assembler, 0x0f, 0x31); /* rdtsc */
    row_before_commit(routine, builder->frame);
    encode_store(assembler, 4, at(builder->writer, RECORD_TICKS), RAX);
    encode_store(assembler, 4, at(builder->writer, RECORD_TICKS + 4), RDX);
    builder_bind(builder, routine->has_time);
}

static void store_measured_size(struct routine *routine)
{
    struct assembler *assembler = routine->assembler;
    encode_load(assembler, 8, RAX, at_control(CONTROL_CURSOR));
    encode_load(assembler, 8, RDX, in(RAX));
    encode(assembler, OPCODE_UNARY_GROUP, 8, GROUP_NOT, in(RDX));
    encode(assembler, OPCODE_LEA, 4, RDX, at_sum(routine->builder.writer, RDX, 1 - RECORD_PAYLOAD));
    encode_store(assembler, 2, at(RAX, RECORD_SIZE), RDX);
}

static void assemble_record(struct routine *routine)
{
    struct assembler *assembler = routine->assembler;
    struct builder *builder = &routine->builder;
    bool is_exact;
    size_t size = recipe_payload_bound(routine->probe->values, &is_exact);

    assemble_record_start(routine);
    encode_load(assembler, 4, RAX, at(RSP, ROUTINE_STACK(event)));
    encode_store(assembler, 4, at(builder->writer, RECORD_EVENT), RAX);
    encode(assembler, OPCODE_LEA, 8, RAX, program_stack(routine, 0));
    encode_store(assembler, 8, at(builder->writer, RECORD_STACK), RAX);
    if (is_exact)
        encode_store_constant(assembler, 2, at(builder->writer, RECORD_SIZE), (int32_t)size);

    builder->pending = RECORD_PAYLOAD;
    recipe_assemble_payload(builder, routine->probe->values);
    builder_settle_writer(builder);
    if (!is_exact)
        store_measured_size(routine);
    encode_store(assembler, 8, at_control(CONTROL_CURSOR), builder->writer);
    row_after_commit(routine);
}

/* Out of line: runs once for every RING_STRIDE bytes, and for every event that is dropped. */
static void assemble_no_room(struct routine *routine)
{
    struct assembler *assembler = routine->assembler;
    struct builder *builder = &routine->builder;
    builder_bind(builder, routine->no_room);
    row_before_commit(routine, builder->frame);
    if (!is_wide(routine))
        widen_frame(routine);
    encode_constant(assembler, RCX, (uint64_t)room_needed(routine));
    builder_call(builder, HELPER_RESERVE);
    if (is_wide(routine))
        encode_load(assembler, 8, builder->writer, in(RCX));
    else
        narrow_frame(routine);
    ASSEMBLE(assembler, 0xe3, 5); /* jrcxz, over the jump */
    builder_branch(builder, BRANCH_ALWAYS, routine->has_time);

    encode_load(assembler, 8, RAX, at_control(CONTROL_DROPPED));
    encode(assembler, OPCODE_LEA, 8, RAX, at(RAX, 1));
    encode_store(assembler, 8, at_control(CONTROL_DROPPED), RAX);
    row_after_commit(routine);
    builder_branch(builder, BRANCH_ALWAYS, routine->exit);
}

/* If the tracer dies while the thread stands here, the thread goes on as if nothing was asked. */
static void assemble_ask_tracer(struct routine *routine)
{
    builder_bind(&routine->builder, routine->builder.ask_tracer);
    row_before_commit(routine, FRAME_WIDE);
    ASSEMBLE(routine->assembler, 0xcc);
    add_row(routine, (struct routine_row){.frame = FRAME_WIDE, .cause = PROBE_CAUSE_ASKED});
    builder_branch(&routine->builder, BRANCH_ALWAYS, routine->exit);
}

/* Looks for the address in rax, and sets the zero flag on a miss. */
static void find_watched(struct routine *routine, enum watch_kind kind)
{
    encode_shift(routine->assembler, GROUP_SHL, RAX, WATCH_KIND_BITS);
    encode(routine->assembler, OPCODE_LEA, 8, RAX, at(RAX, kind));
    builder_call(&routine->builder, HELPER_FIND_WATCHED);
    encode(routine->assembler, OPCODE_TEST, 8, RAX, in(RAX));
}

static void exit_if_target_is_probed(struct routine *routine)
{
    struct assembler *assembler = routine->assembler;
    struct builder *builder = &routine->builder;
    const struct probe *probe = routine->probe;
    struct label unknown = builder_new_label(builder);
    recipe_assemble_word(builder, probe->target, unknown);
    for (size_t index = 0; index < probe->own_range_count; index++) {
        const struct probe_range *range = &probe->own_ranges[index];
        assemble_module_address(assembler, RDX, range->start);
        encode_load(assembler, 8, RCX, in(RAX));
        encode(assembler, OPCODE_SUB_R_M, 8, RCX, in(RDX));
        encode_with_constant(assembler, GROUP_CMP, RCX, (int32_t)(range->end - range->start));
        builder_branch(builder, BRANCH_IF_BELOW, routine->exit);
    }
    find_watched(routine, WATCH_ENTRY);
    builder_branch(builder, BRANCH_IF_NOT_EQUAL, routine->exit);
    builder_bind(builder, unknown);
}

static void assemble_escape(struct routine *routine)
{
    struct builder *builder = &routine->builder;
    if (routine->probe->target.count)
        exit_if_target_is_probed(routine);
    clear_marker(routine);
    encode_load(routine->assembler, 8, RAX, program_stack(routine, 0));
    find_watched(routine, WATCH_RETURN_SITE);
    builder_branch(builder, BRANCH_IF_EQUAL, builder->ask_tracer);
    ASSEMBLE(routine->assembler, 0xa8, WATCH_UNWATCHABLE ^ WATCH_RETURN_SITE); /* test al, ... */
    builder_branch(builder, BRANCH_IF_EQUAL, routine->exit);
    assemble_record(routine);
}

/* All that comes before the commit must bear being done again, by the tracer. */
static void assemble_action(struct routine *routine)
{
    switch (routine->probe->kind) {
    case PROBE_ENTRY:
        clear_marker(routine);
        assemble_record(routine);
        break;
    case PROBE_RETURN:
        set_marker(routine, 0);
        assemble_record(routine);
        break;
    case PROBE_RETURN_SITE:
        exit_if_marked(routine);
        assemble_record(routine);
        set_marker(routine, -8);
        break;
    case PROBE_ESCAPE:
        assemble_escape(routine);
        break;
    case PROBE_MARK:
        assemble_record(routine);
        break;
    case PROBE_STOP:
        builder_branch(&routine->builder, BRANCH_ALWAYS, routine->builder.ask_tracer);
        break;
    case PROBE_LOOP:
        break;
    }
}

static void assemble_near_targets(struct routine *routine)
{
    routine->near_exit = assembler_offset(routine->assembler);
    assemble_epilogue(routine);
    routine->near_no_room = assembler_offset(routine->assembler);
    row_before_commit(routine, FRAME_LEAN);
    builder_branch(&routine->builder, BRANCH_ALWAYS, routine->no_room);
}

static uint32_t assemble_whole(struct routine *routine)
{
    struct builder *builder = &routine->builder;
    builder->writer = is_wide(routine) ? RDI : RCX;
    builder->ask_tracer = builder_new_label(builder);
    routine->exit = builder_new_label(builder);
    routine->no_room = builder_new_label(builder);
    routine->has_time = builder_new_label(builder);

    assemble_alignment(routine->assembler, ROUTINE_ALIGNMENT);
    if (!is_wide(routine))
        assemble_near_targets(routine);
    assemble_alignment(routine->assembler, ROUTINE_ALIGNMENT);

    uint32_t entry = assembler_offset(routine->assembler);
    assemble_prologue(routine);
    if (routine->probe->condition.count)
        assemble_condition(routine);
    assemble_action(routine);
    builder_bind(builder, routine->exit);
    assemble_epilogue(routine);
    if (builder_uses(builder, routine->no_room))
        assemble_no_room(routine);
    if (is_wide(routine))
        assemble_ask_tracer(routine);
    builder_finish(builder);
    return entry;
}

uint32_t routine_assemble(struct assembler *assembler, struct routine_rows *rows, uint32_t helpers,
                          const struct probe *probe, enum red_zone red_zone)
{
    const struct routine blank = {
        .builder = {.assembler = assembler, .helpers = helpers, .red_zone = red_zone},
        .assembler = assembler,
        .rows = rows,
        .probe = probe,
    };
    size_t code_size = assembler->code.count;
    size_t reference_count = assembler->references.count;
    size_t row_count = rows->count;

    struct routine routine = blank;
    if (probe->kind != PROBE_STOP && probe->kind != PROBE_ESCAPE && !probe->condition.count) {
        routine.builder.frame = FRAME_LEAN;
        uint32_t entry = assemble_whole(&routine);
        if (!routine.builder.needs_wide_frame)
            return entry;
    }

    assembler->code.count = code_size;
    assembler->references.count = reference_count;
    rows->count = row_count;
    routine = blank;
    routine.builder.frame = FRAME_WIDE;
    return assemble_whole(&routine);
}
