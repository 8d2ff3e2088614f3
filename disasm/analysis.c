#include "base/sort.h"
#include "disasm/survey.h"

#include <inttypes.h>

/* Stubs must be within a rel32 of all of a module's code, so none beyond this is probed. */
enum {
    TEXT_MAX_SIZE = 1 << 30
};

static struct span find_text(const struct code *code)
{
    struct span text = {0};
    ARRAY_EACH(segment, &code->segments) {
        uint64_t end = segment->file_address + segment->bytes.size;
        if (!segment->is_executable || end <= GREATER(segment->file_address, text.end) ||
            end > INT64_MAX)
            continue;
        uint64_t start = text.end ? text.start : segment->file_address;
        if (end - start <= TEXT_MAX_SIZE)
            text = (struct span){start, end};
    }
    return text;
}

/* First spans come in order, so only the few others need sorting before the two are merged. */
static void list_stretches(struct analysis *analysis)
{
    struct functions functions = analysis->code.functions;
    SCOPED_ARRAY ARRAY(struct stretch) others = {0};
    ARRAY_EACH(function, &functions)
        for (size_t i = 1; i < function->spans.count; i++)
            ARRAY_PUSH(&others, (struct stretch){function->spans.items[i], 0, function});
    ARRAY_SORT_BY_KEY(&others);

    ARRAY_RESERVE(&analysis->stretches, functions.count + others.count);
    size_t merged = 0;
    ARRAY_EACH(function, &functions) {
        while (merged < others.count && others.items[merged].span.start < function->entry)
            ARRAY_PUSH(&analysis->stretches, others.items[merged++]);
        ARRAY_PUSH(&analysis->stretches, (struct stretch){function->spans.items[0], 0, function});
    }
    ARRAY_APPEND(&analysis->stretches, others.items + merged, others.count - merged);

    uint64_t furthest_end = 0;
    ARRAY_EACH(stretch, &analysis->stretches)
        stretch->furthest_end = furthest_end = GREATER(furthest_end, stretch->span.end);
}

static void mark_anchored(struct analysis *analysis)
{
    SCOPED_ARRAY struct anchored_spans spans = {0};
    if (analysis->code.find_anchored)
        analysis->code.find_anchored(analysis->code.module, &spans);
    ARRAY_EACH(span, &spans)
        for (uint64_t at = span->start; at < span->end; at++)
            survey_mark(analysis, at, MARK_ANCHORED);
}

struct analysis *analysis_create(const struct code *code)
{
    struct analysis *analysis = NEW(struct analysis);
    analysis->code = *code;
    analysis->text = find_text(code);

    /* Large and zeroed, so the kernel provides only the pages that are used. */
    size_t size = analysis->text.end - analysis->text.start;
    analysis->marks = memory_allocate(size + 1, 1);
    analysis->zones = memory_allocate((size >> ZONE_SHIFT) + 1, 1);
    analysis->edge_buckets = memory_allocate((size >> EDGE_BUCKET_SHIFT) + 1, sizeof(uint32_t));
    analysis->functions = memory_allocate(code->functions.count + 1, sizeof(*analysis->functions));
    list_stretches(analysis);
    mark_anchored(analysis);
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    free(analysis->marks);
    free(analysis->zones);
    free(analysis->edge_buckets);
    free(analysis->functions);
    ARRAY_FREE(&analysis->edges);
    ARRAY_FREE(&analysis->stretches);
    ARRAY_FREE(&analysis->paddings);
    ARRAY_FREE(&analysis->unread_tables);
    ARRAY_FREE(&analysis->sites);
    ARRAY_FREE(&analysis->labels);
    ARRAY_FREE(&analysis->references);
    map_deinit(&analysis->table_starts);
    pool_deinit(&analysis->pool);
    free(analysis);
}

struct function_sites analysis_sites(struct analysis *analysis, const struct function *function)
{
    survey_sweep(analysis, function);
    return survey_of(analysis, function)->sites;
}

bool analysis_is_instruction(struct analysis *analysis, uint64_t file_address)
{
    const struct function *function = survey_function_at(analysis, file_address);
    if (function)
        survey_sweep(analysis, function);
    return survey_marks(analysis, file_address) & MARK_START;
}

bool analysis_decode(const struct analysis *analysis, uint64_t file_address,
                     struct instruction *instruction)
{
    return instruction_decode(code_bytes_at(&analysis->code, file_address), file_address,
                              instruction);
}

bool code_may_leave_at(const struct code *code, uint64_t file_address)
{
    struct cfa cfa = code->cfa_at(code->module, file_address);
    return cfa.kind == CFA_UNKNOWN ||
           (cfa.kind == CFA_REGISTER && cfa.register_number == REGISTER_RSP && cfa.offset == 8);
}

const struct function *survey_function_at(const struct analysis *analysis, uint64_t file_address)
{
    const struct stretch *stretches = analysis->stretches.items;
    for (size_t rank = ARRAY_RANK(&analysis->stretches, file_address);
         rank && stretches[rank - 1].furthest_end > file_address; rank--)
        if (stretches[rank - 1].span.end > file_address)
            return stretches[rank - 1].function;
    return NULL;
}

void survey_refuse(struct analysis *analysis, const struct function *function, const char *what,
                   uint64_t file_address)
{
    struct surveyed_function *surveyed = survey_of(analysis, function);
    if (surveyed->sites.problem)
        return;

    struct span text = analysis->text;
    if (surveyed->is_swept)
        ARRAY_EACH(span, &function->spans)
            for (uint64_t at = GREATER(span->start, text.start); at < LESSER(span->end, text.end);
                 at++)
                analysis->marks[at - text.start] &= MARK_BRANCHED | MARK_ENTERED | MARK_ANCHORED;

    SCOPED_FREE char *problem = string_format("%s at 0x%" PRIx64, what, file_address);
    *surveyed = (struct surveyed_function){
        .sites.problem = pool_copy_string(&analysis->pool, problem, strlen(problem)),
        .is_swept = true,
    };
}

bool survey_previous(const struct analysis *analysis, uint64_t file_address,
                     struct instruction *previous)
{
    if (!(survey_marks(analysis, file_address) & MARK_FOLLOWS))
        return false;
    for (unsigned length = 1; length <= INSTRUCTION_MAX_LENGTH; length++)
        if (survey_marks(analysis, file_address - length) & MARK_START)
            return analysis_decode(analysis, file_address - length, previous) &&
                   previous->length == length;
    return false;
}

const struct edge *survey_next_edge(const struct analysis *analysis, uint64_t target,
                                    const struct edge *edge)
{
    uint32_t offset = target - analysis->text.start;
    for (uint32_t next = edge ? edge->next : analysis->edge_buckets[offset >> EDGE_BUCKET_SHIFT];
         next; next = edge->next) {
        edge = &analysis->edges.items[next - 1];
        if (edge->target == offset)
            return edge;
    }
    return NULL;
}
