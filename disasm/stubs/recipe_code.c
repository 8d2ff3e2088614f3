/* The control flow of recipes: skips, loops and guards. */
#include "disasm/stubs/recipe_code.h"

#include "disasm/stubs/step_code.h"

/* A step at which paths meet. */
struct junction {
    bool is_target;
    bool has_depth;
    size_t depth;
    struct label label;
};

struct compiler {
    struct builder *builder;
    struct recipe recipe;
    bool may_emit;
    struct word_stack stack;
    /* One for each step, and one for the end. */
    struct junction *junctions;
    size_t next;
    /* False behind a STEP_SKIP. */
    bool is_reachable;
    size_t open_guards;
    /* No step since the innermost guard began has taken a word from below this depth. */
    size_t lowest_depth;
};

/* The index of the step that the one at `index` may go to; past the end if there is none. */
static size_t target_of(struct recipe recipe, size_t index)
{
    const struct step *step = &recipe.items[index];
    size_t distance = (size_t)step->operand;
    if (distance > recipe.count)
        return SIZE_MAX;
    if (step->kind == STEP_SKIP || step->kind == STEP_SKIP_IF_ZERO)
        return index + 1 + distance;
    return step->kind == STEP_REPEAT ? index - distance : SIZE_MAX;
}

static void find_junctions(struct compiler *compiler)
{
    compiler->junctions = memory_allocate(compiler->recipe.count + 1, sizeof(struct junction));
    for (size_t index = 0; index < compiler->recipe.count; index++) {
        size_t target = target_of(compiler->recipe, index);
        if (target <= compiler->recipe.count)
            compiler->junctions[target] =
                (struct junction){.is_target = true, .label = builder_new_label(compiler->builder)};
    }
}

/* Brings about the state that all paths agree on. Changes no flag. */
static void settle(struct compiler *compiler)
{
    compiler->builder->needs_wide_frame = true;
    word_stack_settle(&compiler->stack);
    builder_settle_writer(compiler->builder);
}

/* False if the paths disagree about the stack. */
static bool lead_to(struct compiler *compiler, struct junction *junction)
{
    settle(compiler);
    if (!junction->has_depth)
        junction->depth = compiler->stack.depth;
    junction->has_depth = true;
    return junction->depth == compiler->stack.depth;
}

static bool pass_junction(struct compiler *compiler)
{
    struct junction *junction = &compiler->junctions[compiler->next];
    if (!junction->is_target || (!compiler->is_reachable && !junction->has_depth))
        return true;
    if (compiler->is_reachable && !lead_to(compiler, junction))
        return false;

    word_stack_assume_settled(&compiler->stack, junction->depth);
    builder_bind(compiler->builder, junction->label);
    junction->is_target = false;
    compiler->is_reachable = true;
    return true;
}

static bool assemble_jump(struct compiler *compiler, const struct step *step)
{
    size_t target = target_of(compiler->recipe, compiler->next - 1);
    if (target > compiler->recipe.count)
        return false;

    enum branch branch = BRANCH_ALWAYS;
    if (step->kind != STEP_SKIP) {
        enum cpu_register name = word_register(&compiler->stack, word_pop(&compiler->stack), RDX);
        encode(compiler->builder->assembler, OPCODE_TEST, 8, name, in(name));
        branch = step->kind == STEP_REPEAT ? BRANCH_IF_NOT_EQUAL : BRANCH_IF_EQUAL;
    }
    if (!lead_to(compiler, &compiler->junctions[target]))
        return false;
    builder_branch(compiler->builder, branch, compiler->junctions[target].label);
    compiler->is_reachable = branch != BRANCH_ALWAYS;
    return true;
}

static bool any_may_fail(const struct step *steps, size_t count)
{
    for (const struct step *step = steps; step < steps + count; step++)
        if (step->kind == STEP_LOAD || step->kind == STEP_EMIT_MEMORY || step->kind == STEP_ERRNO ||
            step->kind == STEP_DIVIDE || step->kind == STEP_REMAINDER ||
            step->kind == STEP_STRINGS_EQUAL)
            return true;
    return false;
}

static bool assemble_until(struct compiler *compiler, size_t end, struct label failed);

static void emit_byte(struct builder *builder, int32_t byte)
{
    encode_store_constant(builder->assembler, 1, builder_take_payload(builder, 1), byte);
}

/* A failure that needs no fault, as at a NULL pointer, takes the guard's bytes back in the stub. */
static bool assemble_undoable(struct compiler *compiler, size_t end)
{
    struct builder *builder = compiler->builder;
    struct place start = at_control(SCRATCH_GUARDS + 8 * (int32_t)compiler->open_guards);
    struct label failed = builder_new_label(builder);
    size_t depth = compiler->stack.depth;
    size_t outer_lowest_depth = compiler->lowest_depth;

    settle(compiler);
    encode_store(builder->assembler, 8, start, builder->writer);
    emit_byte(builder, 1);
    compiler->lowest_depth = depth;
    compiler->open_guards++;
    if (!assemble_until(compiler, end, failed) || !compiler->is_reachable ||
        compiler->stack.depth != depth)
        return false;
    compiler->open_guards--;

    /* Words that the steps have replaced are gone; then the label stays unbound, for the tracer. */
    if (compiler->lowest_depth == depth) {
        struct label done = builder_new_label(builder);
        settle(compiler);
        builder_branch(builder, BRANCH_ALWAYS, done);
        builder_bind(builder, failed);
        encode_load(builder->assembler, 8, builder->writer, start);
        emit_byte(builder, 0);
        builder_settle_writer(builder);
        builder_bind(builder, done);
    }
    compiler->lowest_depth = LESSER(compiler->lowest_depth, outer_lowest_depth);
    return true;
}

static bool assemble_guard(struct compiler *compiler, const struct step *step)
{
    size_t count = (size_t)step->operand;
    if (count > compiler->recipe.count - compiler->next)
        return false;
    if (any_may_fail(step + 1, count) && compiler->open_guards < SCRATCH_GUARD_COUNT)
        return assemble_undoable(compiler, compiler->next + count);

    emit_byte(compiler->builder, 1);
    return assemble_until(compiler, compiler->next + count, compiler->builder->ask_tracer);
}

static bool assemble_step(struct compiler *compiler, const struct step *step, struct label failed)
{
    struct step_effect effect = step_effect(step->kind);
    size_t depth = compiler->stack.depth;
    if (depth < effect.pops || depth - effect.pops + effect.pushes > RECIPE_MAX_DEPTH ||
        (step->kind >= STEP_EMIT && !compiler->may_emit))
        return false;

    compiler->lowest_depth = LESSER(compiler->lowest_depth, depth - effect.pops);
    if (step->kind == STEP_TRY)
        return assemble_guard(compiler, step);
    if (step->kind >= STEP_SKIP && step->kind <= STEP_REPEAT)
        return assemble_jump(compiler, step);
    if (step_assemble(&compiler->stack, step, failed))
        return true;

    /* Only the paths that come to this step need the tracer. */
    compiler->builder->needs_wide_frame = true;
    builder_branch(compiler->builder, BRANCH_ALWAYS, compiler->builder->ask_tracer);
    word_stack_assume_settled(&compiler->stack, depth - effect.pops + effect.pushes);
    return true;
}

static bool assemble_until(struct compiler *compiler, size_t end, struct label failed)
{
    while (pass_junction(compiler)) {
        if (compiler->next >= end)
            return true;
        const struct step *step = &compiler->recipe.items[compiler->next++];
        if (compiler->is_reachable && !assemble_step(compiler, step, failed))
            return false;
    }
    return false;
}

/* A malformed recipe is left to the tracer. */
static void assemble_recipe(struct builder *builder, struct recipe recipe, bool is_payload,
                            struct label failed)
{
    struct compiler compiler = {
        .builder = builder,
        .recipe = recipe,
        .may_emit = is_payload,
        .stack = {.builder = builder},
        .is_reachable = true,
    };
    find_junctions(&compiler);
    if (!assemble_until(&compiler, recipe.count, failed) ||
        (!is_payload && compiler.stack.depth == 0)) {
        builder->needs_wide_frame = true;
        builder_branch(builder, BRANCH_ALWAYS, builder->ask_tracer);
    } else if (!is_payload) {
        word_load(&compiler.stack, word_pop(&compiler.stack), RAX);
    }
    free(compiler.junctions);
}

void recipe_assemble_payload(struct builder *builder, struct recipe recipe)
{
    assemble_recipe(builder, recipe, true, builder->ask_tracer);
}

void recipe_assemble_word(struct builder *builder, struct recipe recipe, struct label failed)
{
    assemble_recipe(builder, recipe, false, failed);
}

size_t recipe_room(struct recipe recipe)
{
    size_t working_room = 0;
    ARRAY_EACH(step, &recipe)
        working_room = GREATER(working_room, step_working_room(step));
    return recipe_payload_bound(recipe, NULL) + working_room;
}
