/*
 * The survey: what an analysis has learnt so far. Private to this folder.
 *
 * Each byte of code has a few marks. Those that say how code is entered are complete only where
 * `survey_settle` has been; there they may say too much, which costs a tactic, but never too
 * little.
 */
#pragma once

#include "base/map.h"
#include "base/pool.h"
#include "disasm/analysis.h"

enum mark {
    MARK_START = 1,    /* an instruction starts here, in a function that has no problem */
    MARK_FOLLOWS = 2,  /* the instruction before runs on into it */
    MARK_BRANCHED = 4, /* a direct branch leads here; unless it is also ENTERED, each has an edge */
    MARK_ENTERED = 8,  /* it may be reached in a way that cannot be changed */
    MARK_RETURN_SITE = 16,
    MARK_PADDING = 32,   /* part of the nops or int3s after an instruction that does not go on */
    MARK_DEAD = 64,      /* padding that never runs */
    MARK_ANCHORED = 128, /* it works only where it is, and can take no probe */
};

enum {
    /* No tactic touches a byte further than this from its probe. */
    SURVEY_MARGIN = 512,
    ZONE_SHIFT = 8,
    EDGE_BUCKET_SHIFT = 6,
};

/* A direct jump, as offsets in the text. `next` counts from 1, and chains those of one bucket. */
struct edge {
    uint32_t source, target, next;
};

/* One span of one function. */
struct stretch {
    struct span span;
    uint64_t furthest_end; /* of this one and all before it, because spans may overlap */
    const struct function *function;
};

struct padding {
    struct span span;
    uint64_t dead_end;
    bool is_inside; /* more of its function follows it */
};

/* What may be an array of 32-bit offsets from `base`. */
struct offset_table {
    uint64_t file_address, base;
};

struct surveyed_function {
    struct function_sites sites;
    bool is_swept;
};

enum zone_state {
    ZONE_UNSETTLED,
    ZONE_WANTED,
    ZONE_SETTLED,
};

struct analysis {
    struct code code;
    struct span text; /* from the first executable byte to the last */
    uint8_t *marks;
    uint8_t *zones;
    uint32_t *edge_buckets; /* by target */
    ARRAY(struct edge) edges;
    ARRAY(struct stretch) stretches; /* by start */
    struct surveyed_function *functions;
    ARRAY(struct padding) paddings;
    ARRAY(struct offset_table) unread_tables;
    struct map table_starts; /* a set: those whose very first entries are convincing */
    struct span asked;       /* what `find_targets` has been asked about */
    uint64_t swept_size;     /* bounds the work on a file whose functions all overlap */
    struct pool pool;

    /* Of the function being swept, and kept only to save allocations. */
    ARRAY(struct site) sites;
    struct addresses labels, references;
};

static inline unsigned survey_marks(const struct analysis *analysis, uint64_t file_address)
{
    return span_holds(analysis->text, file_address)
               ? analysis->marks[file_address - analysis->text.start]
               : 0;
}

static inline void survey_mark(struct analysis *analysis, uint64_t file_address, unsigned marks)
{
    if (span_holds(analysis->text, file_address))
        analysis->marks[file_address - analysis->text.start] |= marks;
}

static inline struct surveyed_function *survey_of(const struct analysis *analysis,
                                                  const struct function *function)
{
    return &analysis->functions[function - analysis->code.functions.items];
}

/* The innermost function that holds this address, or NULL. */
const struct function *survey_function_at(const struct analysis *analysis, uint64_t file_address);

/* Gives the function a problem: `what`, followed by the address. */
void survey_refuse(struct analysis *analysis, const struct function *function, const char *what,
                   uint64_t file_address);

/* Decodes the instruction that runs on into this address, if there is one. */
bool survey_previous(const struct analysis *analysis, uint64_t file_address,
                     struct instruction *previous);

/* The jump to `target` after `edge`, or the first one after NULL. */
const struct edge *survey_next_edge(const struct analysis *analysis, uint64_t target,
                                    const struct edge *edge);

/* sweep.c: decodes a function, unless that has been done. */
void survey_sweep(struct analysis *analysis, const struct function *function);

/* tables.c: once a function's instructions are marked, looks into its indirect jumps. */
void survey_indirect_jumps(struct analysis *analysis, const struct function *function);
void survey_read_tables(struct analysis *analysis);

/* settle.c: completes the marks around each of these probes. */
struct probe;
void survey_settle(struct analysis *analysis, const struct probe *probes, size_t count);

/* Whether the return address is on top of the stack here, or there is no CFI to say. */
bool code_may_leave_at(const struct code *code, uint64_t file_address);
