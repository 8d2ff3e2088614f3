/* A routine being written: its labels, and what its steps may assume. */
#pragma once

#include "disasm/stubs/encoding.h"
#include "disasm/stubs/helpers.h"
#include "disasm/stubs/routine.h"

struct label {
    uint32_t index;
};

struct label_use {
    struct label label;
    uint32_t displacement;
};

struct builder {
    struct assembler *assembler;
    uint32_t helpers;
    enum red_zone red_zone;
    enum frame frame;
    /* Set by code that needs FRAME_WIDE. A lean routine is then thrown away and written again. */
    bool needs_wide_frame;
    /* Stops the thread, so that the tracer runs the whole probe. */
    struct label ask_tracer;
    /* The record's next byte is `pending` bytes past where `writer` points. */
    enum cpu_register writer;
    int32_t pending;

    ARRAY(uint32_t) label_offsets;
    ARRAY(struct label_use) label_uses;
};

struct label builder_new_label(struct builder *builder);
void builder_bind(struct builder *builder, struct label label);
void builder_branch(struct builder *builder, enum branch branch, struct label label);
bool builder_uses(const struct builder *builder, struct label label);
void builder_call(struct builder *builder, enum helper helper);

/* Aims the branches, and frees the builder. A label that was never bound means `ask_tracer`. */
void builder_finish(struct builder *builder);

/* Where the program's value of a register is: in the frame, or still in the register. Not RSP. */
struct place builder_original(const struct builder *builder, enum cpu_register name);

/* The place of the record's next `size` bytes. */
struct place builder_take_payload(struct builder *builder, uint32_t size);

/* Makes `writer` point at the record's next byte. Changes no flag. */
void builder_settle_writer(struct builder *builder);
