#include "tracer/inspection/tail_calls.h"

#include "symbols/code.h"

enum {
    OPCODE_CALL = 0xe8,
    CALL_LENGTH = 5,
    MOST_FUNCTIONS_SEARCHED = 32,
};

struct search {
    const struct loaded_modules *modules;
    const struct function *callee;
    struct addresses path, found;
    unsigned budget, ways;
    bool is_in_doubt;
};

static bool has_left_frame(struct module *module, uint64_t file_address)
{
    struct cfa cfa = module_cfa_at(module, file_address);
    return cfa.kind == CFA_REGISTER && cfa.register_number == REGISTER_RSP &&
           cfa.offset == sizeof(uint64_t);
}

static void search_from(struct search *search, struct loaded_function from)
{
    if (from.function == search->callee) {
        if (search->ways++ == 0)
            ARRAY_APPEND(&search->found, search->path.items, search->path.count);
        return;
    }
    if (!from.function || !from.function->has_dwarf || search->is_in_doubt)
        return;
    search->is_in_doubt = search->budget-- == 0;

    struct module *module = from.loaded->module;
    SCOPED_ARRAY struct instructions code = {0};
    function_instructions(module, from.function, &code);
    ARRAY_EACH(jump, &code) {
        if (jump->flow == FLOW_INDIRECT_JUMP && has_left_frame(module, jump->address))
            search->is_in_doubt = true;
        if ((jump->flow != FLOW_JUMP && jump->flow != FLOW_CONDITIONAL) ||
            function_holds(from.function, jump->target))
            continue;
        ARRAY_PUSH(&search->path, instruction_end(jump) + from.loaded->bias);
        search_from(search, modules_callee(search->modules, jump->target + from.loaded->bias));
        search->path.count--;
    }
}

void tail_calls_find(const struct loaded_modules *modules, uint64_t return_address,
                     const struct function *callee, struct addresses *jumps)
{
    const struct loaded_module *caller = modules_at(modules, return_address - CALL_LENGTH);
    if (!caller)
        return;
    struct bytes call =
        module_bytes_at(caller->module, return_address - CALL_LENGTH - caller->bias);
    int32_t distance;
    if (call.size < CALL_LENGTH || call.data[0] != OPCODE_CALL)
        return;
    memcpy(&distance, call.data + 1, sizeof distance);

    struct search search = {modules, callee, .budget = MOST_FUNCTIONS_SEARCHED};
    search_from(&search, modules_callee(modules, return_address + distance));
    if (search.ways == 1 && !search.is_in_doubt)
        ARRAY_APPEND(jumps, search.found.items, search.found.count);
    ARRAY_FREE(&search.path);
    ARRAY_FREE(&search.found);
}
