/*
 * Machine code, through the length decoder, the analysis, the patch planner and the listing.
 *
 * An input is a byte of choices, the sizes of FUNCTIONS functions in a byte each, and their code.
 */
#include "disasm/listing.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/disasm/sample.h"

enum {
    FUNCTIONS = 7,
    HEADER_SIZE = 1 + FUNCTIONS,

    CHOICE_TRAPS_ONLY = 1,
    CHOICE_LITTLE_ROOM = 2,
    CHOICE_PINNED = 4,
    CHOICE_EVERY_INSTRUCTION = 8,
};

static void decode_everywhere(struct bytes code)
{
    for (; code.size; code.data++, code.size--) {
        struct instruction instruction, again;
        if (!instruction_decode(code, SAMPLE_TEXT, &instruction))
            continue;
        size_t length = instruction.length;
        assert(0 < length && length <= LESSER(code.size, (size_t)INSTRUCTION_MAX_LENGTH));
        assert(!instruction_decode((struct bytes){code.data, length - 1}, SAMPLE_TEXT, &again));
        (void)!emulate(&instruction, &(struct processor){.registers = &(struct user_regs_struct){
                                                             .rip = SAMPLE_TEXT}});
    }
}

static void probe_site(struct sample *sample, const struct site *site)
{
    if (site->kind == SITE_RETURN)
        sample_probe(sample, site->file_address, PROBE_RETURN, PROBE_BEFORE_INSTRUCTION);
    else if (site->kind == SITE_LOOP)
        sample_probe(sample, site->file_address, PROBE_LOOP, PROBE_ON_BRANCH);
    else if (site->kind != SITE_FALL_THROUGH)
        sample_probe(sample, site->file_address, PROBE_ENTRY, PROBE_ON_BRANCH);
    if (site->may_return)
        sample_probe(sample, site->file_address + site->length, PROBE_RETURN_SITE,
                     PROBE_BEFORE_INSTRUCTION);
}

static void probe_function(struct sample *sample, const struct function *function, unsigned choices)
{
    struct analysis *analysis = sample_analysis(sample);
    struct function_sites sites = analysis_sites(analysis, function);
    if (sites.problem)
        return;
    sample_probe(sample, function->entry, PROBE_ENTRY, PROBE_BEFORE_INSTRUCTION);
    ARRAY_EACH(site, &sites)
        probe_site(sample, site);
    for (uint64_t at = function->entry; at < function->spans.items->end; at++)
        if (choices & CHOICE_EVERY_INSTRUCTION && analysis_is_instruction(analysis, at))
            sample_probe(sample, at, PROBE_MARK, PROBE_BEFORE_INSTRUCTION);
}

/* The tracer may find a thread at any byte of the code or the stubs. */
static void visit_layout(const struct sample *sample)
{
    const struct layout *layout = &sample->layout;
    SCOPED_FREE uint8_t *stubs = memory_allocate(sample->plan->stubs_size, 1);
    struct span reach = plan_reach(sample->plan, SAMPLE_BIAS);
    if (reach.start <= SAMPLE_STUBS && SAMPLE_STUBS + sample->plan->stubs_size <= reach.end)
        layout_write_stubs(layout, stubs);
    for (size_t offset = 0; offset < sample->plan->stubs_size; offset += 3)
        layout_locate(layout, SAMPLE_STUBS + offset);
    for (size_t offset = 0; offset < sample->text.count; offset++) {
        uint64_t address = SAMPLE_BIAS + SAMPLE_TEXT + offset;
        layout_locate(layout, address);
        layout_find(layout, address, AFTER_PROBES);
    }
}

static void list_function(const struct sample *sample)
{
    SCOPED_TEXT struct text text = {0};
    struct listing *listing = listing_create((struct address_namer){0});
    listing_add_function(listing, &sample->code, sample->functions, sample->plan, &text);
    listing_destroy(listing);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= HEADER_SIZE)
        return 0;
    struct bytes code = {data + HEADER_SIZE, size - HEADER_SIZE};
    decode_everywhere(code);

    SCOPED_SAMPLE struct sample sample = {0};
    /* The same bytes serve as data, for jump tables. */
    ARRAY_APPEND(&sample.data, code.data, code.size);
    for (size_t index = 0; index < FUNCTIONS && code.size; index++) {
        size_t length = LESSER((size_t)data[1 + index] + 1, code.size);
        ARRAY_APPEND(&sample.text, code.data, length);
        sample_end_function(&sample, sample_here(&sample) - length);
        code = (struct bytes){code.data + length, code.size - length};
    }
    ARRAY_APPEND(&sample.text, code.data, code.size);

    unsigned choices = data[0];
    for (size_t index = 0; index < sample.function_count; index++)
        probe_function(&sample, &sample.functions[index], choices);
    uint64_t pinned = SAMPLE_TEXT + (choices >> 4);
    bool is_pinned = choices & CHOICE_PINNED && analysis_is_instruction(sample.analysis, pinned);
    sample_plan(&sample, (struct plan_request){.pinned = &pinned,
                                               .pinned_count = is_pinned,
                                               .traps_only = choices & CHOICE_TRAPS_ONLY,
                                               .room = choices & CHOICE_LITTLE_ROOM ? 64 : 0});
    assert(!is_pinned || plan_respects(sample.plan, pinned));
    visit_layout(&sample);
    list_function(&sample);
    return 0;
}
