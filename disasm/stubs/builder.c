#include "disasm/stubs/builder.h"

#define UNBOUND UINT32_MAX

struct label builder_new_label(struct builder *builder)
{
    ARRAY_PUSH(&builder->label_offsets, UNBOUND);
    return (struct label){(uint32_t)builder->label_offsets.count - 1};
}

void builder_bind(struct builder *builder, struct label label)
{
    builder->label_offsets.items[label.index] = assembler_offset(builder->assembler);
}

void builder_branch(struct builder *builder, enum branch branch, struct label label)
{
    struct label_use use = {label, assemble_branch(builder->assembler, branch)};
    ARRAY_PUSH(&builder->label_uses, use);
}

bool builder_uses(const struct builder *builder, struct label label)
{
    ARRAY_EACH(use, &builder->label_uses)
        if (use->label.index == label.index)
            return true;
    return false;
}

void builder_call(struct builder *builder, enum helper helper)
{
    assembler_aim(builder->assembler, assemble_branch(builder->assembler, BRANCH_CALL),
                  builder->helpers + stub_helpers.entries[helper]);
}

void builder_finish(struct builder *builder)
{
    const uint32_t *offsets = builder->label_offsets.items;
    ARRAY_EACH(use, &builder->label_uses) {
        struct label label =
            offsets[use->label.index] == UNBOUND ? builder->ask_tracer : use->label;
        assembler_aim(builder->assembler, use->displacement, offsets[label.index]);
    }
    ARRAY_FREE(&builder->label_offsets);
    ARRAY_FREE(&builder->label_uses);
}

struct place builder_original(const struct builder *builder, enum cpu_register name)
{
    static const int32_t slots[R15 + 1] = {
        [RAX] = ROUTINE_STACK(rax), [RCX] = ROUTINE_STACK(rcx), [RDX] = ROUTINE_STACK(rdx),
        [RSI] = ROUTINE_STACK(rsi), [RDI] = ROUTINE_STACK(rdi), [R10] = ROUTINE_STACK(r10),
        [R11] = ROUTINE_STACK(r11),
    };
    bool is_saved = slots[name] && (name <= RDX || builder->frame == FRAME_WIDE);
    return is_saved ? at(RSP, slots[name]) : in(name);
}

struct place builder_take_payload(struct builder *builder, uint32_t size)
{
    struct place place = at(builder->writer, builder->pending);
    builder->pending += (int32_t)size;
    return place;
}

void builder_settle_writer(struct builder *builder)
{
    if (builder->pending)
        encode(builder->assembler, OPCODE_LEA, 8, builder->writer,
               at(builder->writer, builder->pending));
    builder->pending = 0;
}
