#include "disasm/code.h"

static void find_targets(struct module *module, struct span span, struct addresses *targets)
{
    module_landing_pads(module, span, targets);
    module_code_pointers(module, span, targets);
}

struct code code_of_module(struct module *module, enum function_source source)
{
    const struct module_facts *facts = module_facts(module);
    return (struct code){
        .segments = facts->segments,
        .functions = module_functions(module, source),
        .is_position_independent = facts->is_position_independent,
        .module = module,
        .cfa_at = module_cfa_at,
        .find_targets = find_targets,
    };
}

struct bytes code_bytes_at(const struct code *code, uint64_t file_address)
{
    ARRAY_EACH(segment, &code->segments) {
        uint64_t offset = file_address - segment->file_address;
        if (offset < segment->bytes.size)
            return (struct bytes){segment->bytes.data + offset, segment->bytes.size - offset};
    }
    return (struct bytes){0};
}
