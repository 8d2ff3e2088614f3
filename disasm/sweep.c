/*
 * The sweep: decodes one function from its first byte to its last, and lists its sites.
 *
 * Compilers keep data out of functions, but assembly need not. Whatever suggests that the sweep
 * has read data as code gives the function a problem, and then none of its bytes is ever changed.
 */
#include "disasm/survey.h"

static const char holds_data[] = "it holds data";

enum {
    /* Nested functions are swept twice, but no honest file has a byte in more than a few. */
    MAX_OVERLAP = 8,
    /* Arguments may be set up between the last `pop` and the jump. */
    EPILOGUE_LOOK_BACK = 6,
};

struct sweep {
    struct analysis *analysis;
    const struct function *function;
    struct span span;
    bool has_indirect_jump;
    /* Nothing seen so far leads to this block. It is a switch's case or the like, or data. */
    bool is_unreached;
};

static bool refuse(const struct sweep *sweep, const char *what, uint64_t file_address)
{
    survey_refuse(sweep->analysis, sweep->function, what, file_address);
    return false;
}

static void add_site(struct sweep *sweep, const struct instruction *instruction,
                     enum site_kind kind, uint64_t target)
{
    ARRAY_PUSH(&sweep->analysis->sites,
               (struct site){instruction->address, target, kind, instruction->length, false});
}

static void add_edge(struct analysis *analysis, const struct instruction *jump)
{
    if (!span_holds(analysis->text, jump->target))
        return;
    uint32_t target = jump->target - analysis->text.start;
    uint32_t *bucket = &analysis->edge_buckets[target >> EDGE_BUCKET_SHIFT];
    ARRAY_PUSH(&analysis->edges,
               (struct edge){jump->address - analysis->text.start, target, *bucket});
    *bucket = analysis->edges.count;
    analysis->marks[target] |= MARK_BRANCHED | (jump->flow == FLOW_FIXED_BRANCH ? MARK_ENTERED : 0);
}

/*
 * A jump to the entry that first takes the frame down is a call in the source, and no loop. No
 * epilogue holds a call: that is how Go starts a function again, once its stack has grown.
 */
static bool follows_epilogue(const struct analysis *analysis, const struct instruction *jump)
{
    struct instruction earlier = *jump;
    for (unsigned i = 0; i < EPILOGUE_LOOK_BACK && jump->flow == FLOW_JUMP; i++) {
        if (!survey_previous(analysis, earlier.address, &earlier) || earlier.flow != FLOW_ONWARD)
            return false;
        if (!code_may_leave_at(&analysis->code, earlier.address))
            return code_may_leave_at(&analysis->code, jump->address);
    }
    return false;
}

static bool note_jump(struct sweep *sweep, const struct instruction *jump)
{
    add_edge(sweep->analysis, jump);
    if (jump->target == sweep->function->entry) {
        /* Its thread would spin in a stub, with no address of its own at which to take a signal. */
        if (jump->address == jump->target)
            return refuse(sweep, "it is a loop of one instruction", jump->address);
        add_site(sweep, jump, follows_epilogue(sweep->analysis, jump) ? SITE_TAIL_JUMP : SITE_LOOP,
                 jump->target);
    } else if (!function_holds(sweep->function, jump->target)) {
        enum site_kind kind = jump->flow == FLOW_JUMP ? SITE_TAIL_JUMP : SITE_CONDITIONAL_TAIL_JUMP;
        add_site(sweep, jump,
                 code_may_leave_at(&sweep->analysis->code, jump->address) ? kind : SITE_DETOUR,
                 jump->target);
    }
    return true;
}

/* `int3`, `hlt` or `ud2`, which compilers put after a call that does not return. */
static bool is_dead_end(struct bytes code)
{
    return code.data[0] == OPCODE_INT3 || code.data[0] == 0xf4 ||
           (code.size > 1 && code.data[0] == 0x0f && code.data[1] == 0x0b);
}

static void note_call(struct sweep *sweep, const struct instruction *call)
{
    bool is_direct = call->flow == FLOW_CALL;
    if (is_direct)
        survey_mark(sweep->analysis, call->target, MARK_BRANCHED | MARK_ENTERED);
    survey_mark(sweep->analysis, instruction_end(call), MARK_RETURN_SITE | MARK_ENTERED);
    add_site(sweep, call, is_direct ? SITE_CALL : SITE_INDIRECT_CALL, call->target);
    uint64_t next = instruction_end(call);
    ARRAY_LAST(&sweep->analysis->sites).may_return =
        span_holds(sweep->span, next) &&
        !is_dead_end((struct bytes){call->bytes + call->length, sweep->span.end - next});
}

static bool note_flow(struct sweep *sweep, const struct instruction *instruction)
{
    switch (instruction->flow) {
    case FLOW_ONWARD:
    case FLOW_FIXED:
        break;
    case FLOW_CALL:
    case FLOW_INDIRECT_CALL:
        note_call(sweep, instruction);
        break;
    case FLOW_INDIRECT_JUMP:
        sweep->has_indirect_jump = true;
        add_site(sweep, instruction, SITE_INDIRECT_TAIL_JUMP, instruction->target);
        break;
    case FLOW_RETURN:
        add_site(sweep, instruction, SITE_RETURN, 0);
        break;
    case FLOW_JUMP:
    case FLOW_CONDITIONAL:
    case FLOW_FIXED_BRANCH:
        return note_jump(sweep, instruction);
    }
    return true;
}

static bool note_rip_relative(struct sweep *sweep, const struct instruction *instruction)
{
    struct analysis *analysis = sweep->analysis;
    uint64_t target = instruction->target;
    if (instruction->map == MAP_PRIMARY && instruction->opcode == 0x8d) {
        survey_mark(analysis, target, MARK_ENTERED);
        ARRAY_PUSH(&analysis->references, target);
        if (target != sweep->function->entry && function_holds(sweep->function, target))
            ARRAY_PUSH(&analysis->labels, target);
        return true;
    }
    /* Prefetches and nops read nothing. */
    bool is_hint = instruction->map == MAP_0F && (instruction->opcode & 0xf8) == 0x18;
    if (is_hint || !span_holds(analysis->text, target))
        return true;

    survey_mark(analysis, target, MARK_ENTERED);
    const struct function *holder = survey_function_at(analysis, target);
    if (holder)
        survey_refuse(analysis, holder, holds_data, target);
    return holder != sweep->function;
}

/* Where code lies at a fixed address, any large immediate may be a label. */
static void note_immediate(struct sweep *sweep, const struct instruction *instruction)
{
    uint64_t value = instruction_immediate(instruction);
    if (!span_holds(sweep->analysis->text, value))
        return;
    survey_mark(sweep->analysis, value, MARK_ENTERED);
    if (value != sweep->function->entry && function_holds(sweep->function, value))
        ARRAY_PUSH(&sweep->analysis->labels, value);
}

static bool is_zeros(struct bytes bytes)
{
    return bytes.size >= 3 && !(bytes.data[0] | bytes.data[1] | bytes.data[2]);
}

/* What zeros, text and random bytes decode to, and programs hardly ever hold. */
static bool is_implausible(const struct analysis *analysis, const struct instruction *instruction)
{
    /* A call of a weak function that is not defined leads to address 0. */
    if (instruction_is_direct_branch(instruction))
        return instruction->target && !span_holds(analysis->text, instruction->target);
    if (instruction->map != MAP_PRIMARY)
        return false;
    switch (instruction->opcode) {
    case 0x00: /* two zeros are `add %al,(%rax)`, which LZ4 has */
        return is_zeros(code_bytes_at(&analysis->code, instruction->address));
    case 0x6c ... 0x6f: /* ins, outs */
    case 0xca:          /* far returns */
    case 0xcb:
    case 0xd7:          /* xlat */
    case 0xe4 ... 0xe7: /* in, out */
    case 0xec ... 0xef:
    case 0xf1: /* int1 */
    case 0xfa: /* cli, sti */
    case 0xfb:
        return true;
    default:
        return false;
    }
}

/* The end of the nops and int3s that begin at `start`, none of which goes past `limit`. */
static uint64_t skip_padding(const struct analysis *analysis, uint64_t start, uint64_t limit)
{
    struct instruction instruction;
    while (start < limit && analysis_decode(analysis, start, &instruction) &&
           instruction_end(&instruction) <= limit &&
           (instruction_is_nop(&instruction) || instruction.bytes[0] == OPCODE_INT3))
        start += instruction.length;
    return start;
}

/* The end of the padding after a span. If unknown bytes follow it, they may well start like it. */
static uint64_t skip_gap(const struct analysis *analysis, uint64_t start)
{
    size_t rank = ARRAY_RANK(&analysis->stretches, start);
    if (rank && analysis->stretches.items[rank - 1].furthest_end > start)
        return start;
    uint64_t next = analysis->text.end;
    if (rank < analysis->stretches.count)
        next = LESSER(next, analysis->stretches.items[rank].span.start);
    uint64_t end = skip_padding(analysis, start, next);
    return end == next ? end : skip_padding(analysis, start, LESSER(end, ROUND_UP(start, 16)));
}

/* Returns where the padding ends. */
static uint64_t note_padding(struct analysis *analysis, uint64_t start, uint64_t span_end)
{
    uint64_t end = skip_padding(analysis, start, span_end);
    if (end == span_end)
        end = skip_gap(analysis, end);
    if (end == start)
        return end;

    struct instruction nop;
    for (uint64_t at = start; at < end && analysis_decode(analysis, at, &nop); at += nop.length)
        survey_mark(analysis, at, MARK_START | (at > start ? MARK_FOLLOWS : 0));
    for (uint64_t at = start; at < end; at++)
        survey_mark(analysis, at, MARK_PADDING);
    ARRAY_PUSH(&analysis->paddings, (struct padding){{start, end}, end, end < span_end});
    return end;
}

/* For a span whose last instruction goes on. */
static bool note_open_end(struct sweep *sweep, const struct instruction *last)
{
    struct analysis *analysis = sweep->analysis;
    uint64_t end = instruction_end(last);
    survey_mark(analysis, end, MARK_ENTERED);

    /* A call that never returns, or a trap, is how compiled code comes to end so. */
    struct instruction working = *last;
    while (instruction_is_nop(&working) && survey_previous(analysis, working.address, &working))
        continue;
    if (instruction_is_call(&working) || working.flow == FLOW_FIXED ||
        function_holds(sweep->function, end))
        return true;
    if (sweep->is_unreached && sweep->function->language == LANGUAGE_ASSEMBLY)
        return refuse(sweep, holds_data, last->address);
    if (code_may_leave_at(&analysis->code, last->address))
        add_site(sweep, last, SITE_FALL_THROUGH, skip_gap(analysis, end));
    return true;
}

/* Hot path: runs for every instruction of a module. */
static bool sweep_span(struct sweep *sweep, struct span span)
{
    struct analysis *analysis = sweep->analysis;
    struct bytes bytes = code_bytes_at(&analysis->code, span.start);
    uint8_t *marks = analysis->marks + (span.start - analysis->text.start);
    size_t size = span.end - span.start;
    bool has_fixed_address = !analysis->code.is_position_independent;
    unsigned arrival = MARK_ENTERED;
    struct instruction instruction = {0};
    sweep->span = span;

    for (size_t at = 0; at < size;) {
        struct bytes rest = {bytes.data + at, bytes.size - at};
        if (!instruction_decode(rest, span.start + at, &instruction))
            return refuse(sweep, "it cannot be decoded", span.start + at);
        if (instruction.length > size - at)
            return refuse(sweep, "its end cuts the instruction", span.start + at);

        sweep->is_unreached &= !(marks[at] & MARK_BRANCHED) & (at != 0);
        marks[at] |= MARK_START | arrival;
        if (sweep->is_unreached && is_implausible(analysis, &instruction))
            return refuse(sweep, holds_data, instruction.address);
        if (instruction.is_rip_relative && !note_rip_relative(sweep, &instruction))
            return false;
        if (has_fixed_address & (instruction.immediate_size >= 4) &
            !instruction_is_direct_branch(&instruction))
            note_immediate(sweep, &instruction);
        /* The loader may write an address here, before the code is patched or after. */
        if (UNLIKELY(instruction.immediate_size == 8) && analysis->code.has_text_relocations)
            marks[at] |= MARK_ANCHORED;

        at += instruction.length;
        arrival = MARK_FOLLOWS;
        if (instruction.flow <= FLOW_FIXED)
            continue;
        if (!note_flow(sweep, &instruction))
            return false;
        if (!instruction_goes_on(&instruction)) {
            at = note_padding(analysis, span.start + at, span.end) - span.start;
            arrival = 0;
            sweep->is_unreached = true;
        }
    }
    return !arrival || note_open_end(sweep, &instruction);
}

static bool check_spans(struct sweep *sweep)
{
    struct analysis *analysis = sweep->analysis;
    struct span text = analysis->text;
    ARRAY_EACH(span, &sweep->function->spans) {
        if (!span_holds(text, span->start) || span->end > text.end || span->end <= span->start ||
            code_bytes_at(&analysis->code, span->start).size < span->end - span->start)
            return refuse(sweep, "the file has no code for it", span->start);
        if (analysis->swept_size > MAX_OVERLAP * (text.end - text.start))
            return refuse(sweep, "too many functions overlap it", span->start);
        analysis->swept_size += span->end - span->start;
    }
    return true;
}

/* glibc jumps over a `lock` prefix while a program has one thread. Any other split is suspect. */
static bool check_jumps(const struct sweep *sweep, size_t first_edge)
{
    const struct analysis *analysis = sweep->analysis;
    for (size_t i = first_edge; i < analysis->edges.count; i++) {
        uint64_t target = analysis->text.start + analysis->edges.items[i].target;
        if (survey_marks(analysis, target) & MARK_START || !function_holds(sweep->function, target))
            continue;
        if (!(survey_marks(analysis, target - 1) & MARK_START) ||
            code_bytes_at(&analysis->code, target - 1).data[0] != 0xf0)
            return refuse(sweep, "it jumps into the middle of an instruction", target);
    }
    return true;
}

/* Assembly that takes the address of bytes that it never runs means to read them. */
static bool check_labels(const struct sweep *sweep)
{
    if (sweep->has_indirect_jump || sweep->function->language != LANGUAGE_ASSEMBLY)
        return true;
    ARRAY_EACH(label, &sweep->analysis->labels)
        if (!(survey_marks(sweep->analysis, *label) & (MARK_FOLLOWS | MARK_BRANCHED)))
            return refuse(sweep, holds_data, *label);
    return true;
}

void survey_sweep(struct analysis *analysis, const struct function *function)
{
    struct surveyed_function *surveyed = survey_of(analysis, function);
    struct sweep sweep = {.analysis = analysis, .function = function};
    if (surveyed->is_swept || !check_spans(&sweep))
        return;
    surveyed->is_swept = true;

    analysis->sites.count = analysis->labels.count = analysis->references.count = 0;
    size_t first_edge = analysis->edges.count;
    ARRAY_EACH(span, &function->spans)
        if (!sweep_span(&sweep, *span))
            return;
    if (!check_jumps(&sweep, first_edge) || !check_labels(&sweep))
        return;
    if (sweep.has_indirect_jump)
        survey_indirect_jumps(analysis, function);

    surveyed->sites.count = analysis->sites.count;
    if (analysis->sites.count)
        surveyed->sites.items = pool_copy(&analysis->pool, analysis->sites.items,
                                          analysis->sites.count * sizeof(struct site));
}
