#include "symbols/dwarf/entries.h"

#include "symbols/dwarf/units.h"

enum {
    MAX_CHAIN = 16
};

/* The children of an entry, by their place in memory. */
struct inner_entries {
    const struct inner_entry {
        uint64_t position;
        Dwarf_Die die;
    } * items;
    size_t count;
};

Dwarf_Die die_first_child(Dwarf_Die *parent)
{
    Dwarf_Die child;
    return parent->addr && dwarf_child(parent, &child) == 0 ? child : (Dwarf_Die){0};
}

Dwarf_Die die_next_sibling(Dwarf_Die *die)
{
    Dwarf_Die next;
    return dwarf_siblingof(die, &next) == 0 && next.addr > die->addr ? next : (Dwarf_Die){0};
}

/*
 * LLVM writes no DW_AT_sibling, so libdw finds a sibling by reading all that lies between, and a
 * recursive walk would read an entry once for each level above it. But at the end of a row of
 * siblings libdw points at their terminator, and the next entry of the level above follows that.
 */
void die_walk(Dwarf_Die *parent, die_visitor *visit, void *context)
{
    Dwarf_Die die = die_first_child(parent);
    for (size_t depth = 1; die.addr && depth;) {
        Dwarf_Die next = {0};
        if (dwarf_tag(&die) == DW_TAG_invalid) {
            next = (Dwarf_Die){.addr = (char *)die.addr + 1, .cu = die.cu};
            depth--;
        } else {
            enum walk_choice choice = visit(&die, depth, context);
            if (choice == WALK_INTO && depth < DIE_MAX_DEPTH && (next = die_first_child(&die)).addr)
                depth++;
            else if (choice == WALK_STOP || dwarf_siblingof(&die, &next) < 0 ||
                     next.addr <= die.addr)
                return;
        }
        die = (Dwarf_Die){.addr = next.addr, .cu = die.cu};
    }
}

static Dwarf_Die follow(Dwarf_Attribute *attribute)
{
    Dwarf_Die target;
    return attribute && dwarf_formref_die(attribute, &target) ? target : (Dwarf_Die){0};
}

Dwarf_Die die_reference(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return follow(dwarf_attr(die, attribute, &found));
}

Dwarf_Die die_type(Dwarf_Die *die)
{
    Dwarf_Attribute found;
    Dwarf_Die type = follow(dwarf_attr_integrate(die, DW_AT_type, &found));
    /* With -fdebug-types-section, a stand-in points at the type's own unit. */
    if (type.addr && dwarf_hasattr(&type, DW_AT_signature)) {
        Dwarf_Die definition = die_reference(&type, DW_AT_signature);
        return definition.addr ? definition : type;
    }
    return type;
}

Dwarf_Die die_origin(Dwarf_Die *die)
{
    Dwarf_Die last = *die;
    for (int i = 0; i < MAX_CHAIN && dwarf_hasattr(&last, DW_AT_abstract_origin); i++) {
        Dwarf_Die next = die_reference(&last, DW_AT_abstract_origin);
        if (!next.addr)
            break;
        last = next;
    }
    return last;
}

/* Through abstract origins and specifications: the entry that stands in its namespace or class. */
static Dwarf_Die die_declaration(Dwarf_Die *die)
{
    Dwarf_Die origin = die_origin(die);
    Dwarf_Die declaration = die_reference(&origin, DW_AT_specification);
    return declaration.addr ? declaration : origin;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr(die, attribute, &found));
}

const char *die_name(Dwarf_Die *die)
{
    return dwarf_diename(die);
}

const char *die_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &found)
                                ?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &found));
}

static bool is_set(Dwarf_Attribute *attribute)
{
    bool flag;
    return attribute && dwarf_formflag(attribute, &flag) == 0 && flag;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_hasattr(die, attribute) && is_set(dwarf_attr(die, attribute, &found));
}

bool die_inherited_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return is_set(dwarf_attr_integrate(die, attribute, &found));
}

bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *number)
{
    if (!attribute)
        return false;
    if (attribute->form == DW_FORM_sdata || attribute->form == DW_FORM_implicit_const)
        return dwarf_formsdata(attribute, (Dwarf_Sword *)number) == 0;
    return dwarf_formudata(attribute, number) == 0;
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Attribute found;
    uint64_t number;
    return attribute_constant(dwarf_attr(die, attribute, &found), &number) ? number : otherwise;
}

uint64_t die_inherited_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise)
{
    Dwarf_Attribute found;
    uint64_t number;
    return attribute_constant(dwarf_attr_integrate(die, attribute, &found), &number) ? number
                                                                                     : otherwise;
}

void die_add_spans(const struct module *module, Dwarf_Die *die, struct span_list *spans)
{
    /* For discarded code, linkers leave 0, 1, -1, -2 or a small offset: never a code section. */
    struct span span;
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;)
        if (span.start && span.start < span.end && module_is_code(module, span.start) &&
            module_is_code(module, span.end - 1))
            ARRAY_PUSH(spans, span);
}

bool die_has_addresses(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

bool die_holds(Dwarf_Die *die, uint64_t file_address)
{
    return dwarf_haspc(die, file_address) > 0;
}

/* libdw has no link to a parent, so the way down is found by position, and each step is kept. */
static const struct inner_entries *inner_entries_of(struct module *module, Dwarf_Die *parent)
{
    struct inner_entries *kept = map_get(&module->debug_info->children, (uintptr_t)parent->addr);
    if (kept)
        return kept;
    SCOPED_ARRAY ARRAY(struct inner_entry) inner = {0};
    DIE_EACH_CHILD(child, parent)
        ARRAY_PUSH(&inner, (struct inner_entry){(uintptr_t)child.addr, child});
    kept = POOL_NEW(&module->pool, struct inner_entries);
    *kept = KEEP_ARRAY(struct inner_entries, &module->pool, &inner);
    map_put(&module->debug_info->children, (uintptr_t)parent->addr, kept);
    return kept;
}

static void add_qualifier(Dwarf_Die *scope, struct text *text)
{
    int tag = dwarf_tag(scope);
    if (tag == DW_TAG_lexical_block ||
        (tag == DW_TAG_enumeration_type && !die_flag(scope, DW_AT_enum_class)))
        return;
    const char *name = die_name(scope) ?: tag == DW_TAG_namespace ? "(anonymous namespace)" : NULL;
    if (name)
        text_add_format(text, "%s::", name);
}

void die_add_qualified_name(struct module *module, Dwarf_Die *die, struct text *text)
{
    Dwarf_Die declaration = die_declaration(die);
    struct unit *unit = unit_of(module, &declaration);
    Dwarf_Die scope = unit->root;
    for (int depth = 0; unit->language != LANGUAGE_C && depth < DIE_MAX_DEPTH; depth++) {
        const struct inner_entries *inner = inner_entries_of(module, &scope);
        size_t rank = ARRAY_RANK(inner, (uintptr_t)declaration.addr);
        if (!rank || inner->items[rank - 1].die.addr == declaration.addr)
            break;
        scope = inner->items[rank - 1].die;
        add_qualifier(&scope, text);
    }
    text_add(text, die_name(die) ?: "");
}
