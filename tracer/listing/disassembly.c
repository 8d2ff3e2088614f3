#include "tracer/listing/disassembly.h"

#include "disasm/listing.h"
#include "symbols/names.h"
#include "symbols/symbols.h"

#include <inttypes.h>

static bool add_address_name(void *context, uint64_t address, struct text *text)
{
    struct module *module = context;
    const struct import *plt = module_import_at_plt(module, address);
    const struct import *import = plt ?: module_import_at_slot(module, address);
    const struct symbol *symbol = import ? NULL : module_symbol_at(module, address);
    const char *linkage_name = import ? import->name : symbol ? symbol->name : NULL;
    if (!linkage_name)
        return false;

    SCOPED_TEXT struct text name = {0};
    name_add_source(&name, linkage_name);
    text_add(&name, linkage_name + name_stem_length(linkage_name));
    text_add_printable(text, name.bytes, name.length);
    if (import)
        text_add(text, plt ? "@plt" : "@got");
    else if (address != symbol->file_address)
        text_add_format(text, "+%" PRIu64, address - symbol->file_address);
    return true;
}

static void add_heading(struct text *text, const struct surveyed_module *module,
                        const struct outcome *outcome)
{
    static const char *const fates[TALLY_KINDS] = {
        [TALLY_JUMP] = "probed by jump",
        [TALLY_TRAP] = "probed by trap",
        [TALLY_LEFT_OUT] = "left out",
    };
    SCOPED_TEXT struct text heading = {0};
    text_add(&heading, outcome_name(outcome));
    if (outcome->kind == TRACED_INLINED)
        text_add_format(&heading, ", inlined in %s,",
                        function_name(module->module, outcome->function));
    text_add_format(&heading, " at %#" PRIx64 " in %s, %s", outcome->file_address,
                    module_facts(module->module)->name, fates[outcome->result]);
    if (outcome->reason)
        text_add_format(&heading, " (%s)", outcome->reason);
    text_add_printable(text, heading.bytes, heading.length);
    text_add(text, ":\n");
}

size_t disassembly_print(const struct survey *survey, const struct pattern *pattern, FILE *out)
{
    size_t count = 0;
    ARRAY_EACH(module, &survey->modules) {
        struct code code = selection_code(module->selection);
        struct listing *listing =
            listing_create((struct address_namer){add_address_name, module->module});
        ARRAY_EACH(outcome, &module->outcomes) {
            if (!outcome->function || !outcome_matches(outcome, pattern))
                continue;
            SCOPED_TEXT struct text text = {0};
            text_add(&text, count++ ? "\n" : "");
            add_heading(&text, module, outcome);
            listing_add_function(listing, &code, outcome->function, module->plan, &text);
            fputs(text_string(&text), out);
        }
        listing_destroy(listing);
    }
    return count;
}
