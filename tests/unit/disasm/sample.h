/* A module made by hand: one segment of code, with a function in each stretch that is named. */
#pragma once

#include "disasm/layout.h"
#include "tests/unit/unit.h"

enum {
    SAMPLE_TEXT = 0x10000,
    SAMPLE_DATA = 0x80000,
    SAMPLE_MAX_FUNCTIONS = 64,
    /* Where it is loaded. */
    SAMPLE_BIAS = 0x7f000000,
    SAMPLE_STUBS = 0x7e000000,
};

struct sample {
    struct buffer text, data;
    struct span spans[SAMPLE_MAX_FUNCTIONS];
    struct function functions[SAMPLE_MAX_FUNCTIONS];
    size_t function_count;
    struct addresses targets; /* as relocations and landing pads would give them */
    uint64_t framed_address;  /* the one place where the CFI shows a frame */
    struct probes probes;

    struct segment segments[2];
    struct code code;
    struct analysis *analysis;
    struct plan *plan;
    struct layout layout;
    uint8_t *patched;
};

static inline void sample_deinit(struct sample *sample)
{
    plan_destroy(sample->plan);
    analysis_destroy(sample->analysis);
    free(sample->patched);
    ARRAY_FREE(&sample->text);
    ARRAY_FREE(&sample->data);
    ARRAY_FREE(&sample->targets);
    ARRAY_FREE(&sample->probes);
}

#define SCOPED_SAMPLE SCOPED(sample_deinit)

static inline uint64_t sample_here(const struct sample *sample)
{
    return SAMPLE_TEXT + sample->text.count;
}

#define SAMPLE_ADD(sample, bytes) ARRAY_APPEND(&(sample)->text, bytes, sizeof(bytes) - 1)

/* Makes a function of the bytes from `entry` to here. */
static inline struct function *sample_end_function(struct sample *sample, uint64_t entry)
{
    size_t index = sample->function_count++;
    sample->spans[index] = (struct span){entry, sample_here(sample)};
    sample->functions[index] =
        (struct function){.entry = entry, .spans = {&sample->spans[index], 1}};
    return &sample->functions[index];
}

#define SAMPLE_FUNCTION(sample, bytes)                                                             \
    ({                                                                                             \
        uint64_t entry = sample_here(sample);                                                      \
        SAMPLE_ADD(sample, bytes);                                                                 \
        sample_end_function(sample, entry);                                                        \
    })

/* Bytes that are in no function, are no padding, and look like no branch. */
static inline void sample_add_filler(struct sample *sample, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ARRAY_PUSH(&sample->text, 0x06);
}

static inline struct cfa sample_cfa_at(struct module *module, uint64_t file_address)
{
    const struct sample *sample = (const struct sample *)module;
    return (struct cfa){CFA_REGISTER, REGISTER_RSP,
                        file_address == sample->framed_address ? 24 : 8};
}

static inline void sample_find_targets(struct module *module, struct span span,
                                       struct addresses *targets)
{
    ARRAY_EACH(target, &((const struct sample *)module)->targets)
        if (span.start <= *target && *target < span.end)
            ARRAY_PUSH(targets, *target);
}

static inline struct analysis *sample_analysis(struct sample *sample)
{
    if (sample->analysis)
        return sample->analysis;
    sample->segments[0] = (struct segment){.file_address = SAMPLE_TEXT,
                                           .bytes = {sample->text.items, sample->text.count},
                                           .is_executable = true};
    sample->segments[1] = (struct segment){.file_address = SAMPLE_DATA,
                                           .bytes = {sample->data.items, sample->data.count}};
    sample->code = (struct code){
        .segments = {sample->segments, 2},
        .functions = {sample->functions, sample->function_count},
        .is_position_independent = true,
        .module = (struct module *)sample,
        .cfa_at = sample_cfa_at,
        .find_targets = sample_find_targets,
    };
    sample->analysis = analysis_create(&sample->code);
    return sample->analysis;
}

static inline void sample_probe(struct sample *sample, uint64_t file_address, enum probe_kind kind,
                                enum probe_moment moment)
{
    ARRAY_PUSH(&sample->probes, (struct probe){.file_address = file_address,
                                               .kind = kind,
                                               .moment = moment,
                                               .event = sample->probes.count});
}

/* Plans the sample's probes, and patches a copy of its text as the tracer would. */
static inline void sample_plan(struct sample *sample, struct plan_request request)
{
    request.probes = sample->probes.items;
    request.probe_count = sample->probes.count;
    plan_destroy(sample->plan);
    free(sample->patched);
    sample->plan = plan_create(sample_analysis(sample), &request);
    sample->layout = (struct layout){sample->plan, SAMPLE_BIAS, SAMPLE_STUBS};
    sample->patched = memory_copy(sample->text.items, sample->text.count);
    ARRAY_EACH(span, &sample->plan->changed)
        layout_patch(&sample->layout, SAMPLE_BIAS + span->start,
                     sample->patched + (span->start - SAMPLE_TEXT), span->end - span->start);
}
