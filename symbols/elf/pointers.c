/* Pointers that the file stores: by relocation if it may move, and as plain words if not. */
#include "base/sort.h"
#include "symbols/code.h"
#include "symbols/elf/cursor.h"
#include "symbols/state.h"

static bool word_at(const struct module *module, uint64_t file_address, uint64_t *word)
{
    struct cursor cursor = cursor_at(module_bytes_at(module, file_address), 0);
    *word = cursor_unsigned(&cursor, 8);
    return !cursor.has_failed;
}

static void add_relocated(struct module *module, const Elf64_Rela *relocation)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    uint64_t target = relocation->r_addend;
    if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT) {
        const Elf64_Sym *symbol = dynamic_symbol_of(&module->dynamic, relocation);
        if (!symbol || symbol->st_shndx == SHN_UNDEF)
            return;
        target += symbol->st_value;
    } else if (type != R_X86_64_RELATIVE) {
        return;
    }
    ARRAY_PUSH(&module->relocated_words, (struct relocated_word){relocation->r_offset, target});
}

static void add_packed(struct module *module, uint64_t file_address)
{
    uint64_t target;
    if (word_at(module, file_address, &target))
        ARRAY_PUSH(&module->relocated_words, (struct relocated_word){file_address, target});
}

/* An even word is an address; an odd one is a bitmap of the 63 words that follow. */
static void add_all_packed(struct module *module)
{
    struct cursor cursor = cursor_at(module->dynamic.packed_relocations, 0);
    size_t most = module->file.image.size / 8;
    uint64_t next = 0;
    while (cursor.left >= 8 && module->relocated_words.count < most) {
        uint64_t word = cursor_unsigned(&cursor, 8);
        if (word % 2 == 0) {
            add_packed(module, word);
            next = word + 8;
            continue;
        }
        for (int bit = 1; bit < 64; bit++, next += 8)
            if (word >> bit & 1)
                add_packed(module, next);
    }
}

static void read_relocated_words(struct module *module)
{
    if (module->has_read_pointers)
        return;
    module->has_read_pointers = true;
    ARRAY_EACH(relocation, &module->dynamic.relocations[0])
        add_relocated(module, relocation);
    add_all_packed(module);
    ARRAY_SORT_BY_KEY(&module->relocated_words);
}

static void scan_words(const struct module *module, struct span data, struct span wanted,
                       struct addresses *pointers)
{
    uint64_t start = ROUND_UP(data.start, 8);
    struct bytes bytes = module_bytes_at(module, start);
    size_t size = start < data.end ? LESSER(bytes.size, data.end - start) : 0;
    for (size_t offset = 0; offset + 8 <= size; offset += 8) {
        uint64_t word;
        memcpy(&word, bytes.data + offset, 8);
        if (UNLIKELY(word - wanted.start < wanted.end - wanted.start))
            ARRAY_PUSH(pointers, word);
    }
}

static bool may_hold_pointers(const struct elf_section *section)
{
    uint32_t type = section->header.sh_type;
    return (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
           (type == SHT_PROGBITS || type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY ||
            type == SHT_PREINIT_ARRAY) &&
           !starts_with(section->name, ".eh_frame") &&
           strcmp(section->name, ".gcc_except_table") != 0 &&
           strcmp(section->name, ".gopclntab") != 0;
}

static void scan_data(const struct module *module, struct span wanted, struct addresses *pointers)
{
    ARRAY_EACH(section, &module->file.sections) {
        uint64_t start = section->header.sh_addr;
        if (may_hold_pointers(section))
            scan_words(module, (struct span){start, start + section->header.sh_size}, wanted,
                       pointers);
    }
    if (module->file.sections.count)
        return;
    ARRAY_EACH(segment, &module->facts.segments) {
        uint64_t start = segment->file_address;
        scan_words(module, (struct span){start, start + segment->size}, wanted, pointers);
    }
}

void module_code_pointers(struct module *module, struct span span, struct addresses *pointers)
{
    read_relocated_words(module);
    ARRAY_EACH(word, &module->relocated_words)
        if (span_holds(span, word->target))
            ARRAY_PUSH(pointers, word->target);
    if (!module->facts.is_position_independent)
        scan_data(module, span, pointers);
}

bool module_pointer_at(struct module *module, uint64_t file_address, uint64_t *pointer)
{
    read_relocated_words(module);
    size_t rank = ARRAY_RANK(&module->relocated_words, file_address);
    if (rank && module->relocated_words.items[rank - 1].file_address == file_address) {
        *pointer = module->relocated_words.items[rank - 1].target;
        return true;
    }
    return !module->facts.is_position_independent && word_at(module, file_address, pointer) &&
           span_holds(module->facts.extent, *pointer);
}
