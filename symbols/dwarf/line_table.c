#include "symbols/dwarf/line_table.h"

#include "base/sort.h"
#include "symbols/dwarf/entries.h"
#include "symbols/elf/cursor.h"

struct line_file {
    const char *name;
    uint64_t folder;
    const char *path; /* joined on first use */
};

struct line_files {
    struct line_file *items;
    size_t count;
};

struct line_table {
    struct line_files folders, files;
    struct bytes program, operand_counts;
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    bool starts_as_statement;
    struct line_rows rows;
};

struct header_reader {
    struct cursor cursor;
    const struct dwarf_file *file;
    size_t offset_size;
};

struct file_list ARRAY_OF(struct line_file);
struct row_list ARRAY_OF(struct line_row);

static const char *string_at(struct bytes strings, uint64_t offset)
{
    struct cursor cursor = cursor_at(strings, offset);
    return cursor_string(&cursor);
}

/* One field of a DWARF 5 folder or file: it gives a string or a number. */
static uint64_t read_field(struct header_reader *reader, uint64_t form, const char **string)
{
    struct cursor *cursor = &reader->cursor;
    switch (form) {
    case DW_FORM_string:
        *string = cursor_string(cursor);
        return 0;
    case DW_FORM_line_strp:
    case DW_FORM_strp:
        *string =
            string_at(form == DW_FORM_strp ? reader->file->strings : reader->file->line_strings,
                      cursor_unsigned(cursor, reader->offset_size));
        return 0;
    case DW_FORM_udata:
        return cursor_leb128(cursor, false);
    case DW_FORM_data1:
        return cursor_unsigned(cursor, 1);
    case DW_FORM_data2:
        return cursor_unsigned(cursor, 2);
    case DW_FORM_data4:
        return cursor_unsigned(cursor, 4);
    case DW_FORM_data8:
        return cursor_unsigned(cursor, 8);
    case DW_FORM_data16:
        return cursor_take(cursor, 16).size;
    case DW_FORM_block:
        return cursor_take(cursor, cursor_leb128(cursor, false)).size;
    default:
        cursor_fail(cursor);
        return 0;
    }
}

static void read_described_list(struct header_reader *reader, struct file_list *list)
{
    uint64_t field_count = cursor_unsigned(&reader->cursor, 1);
    struct cursor description = reader->cursor;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        cursor_leb128(&reader->cursor, false);

    for (uint64_t left = cursor_leb128(&reader->cursor, false);
         left && field_count && reader->cursor.left; left--) {
        struct line_file file = {.name = ""};
        struct cursor fields = description;
        for (uint64_t i = 0; i < field_count; i++) {
            uint64_t content = cursor_leb128(&fields, false);
            const char *string = "";
            uint64_t number = read_field(reader, cursor_leb128(&fields, false), &string);
            if (content == DW_LNCT_path)
                file.name = string;
            else if (content == DW_LNCT_directory_index)
                file.folder = number;
        }
        ARRAY_PUSH(list, file);
    }
}

/* Before DWARF 5, the unit's own folder and file are left out, and numbering starts at 1. */
static void read_old_lists(struct cursor *cursor, struct file_list *folders,
                           struct file_list *files)
{
    ARRAY_PUSH(folders, (struct line_file){.name = ""});
    for (const char *name; *(name = cursor_string(cursor));)
        ARRAY_PUSH(folders, (struct line_file){.name = name});
    ARRAY_PUSH(files, (struct line_file){.name = ""});
    for (const char *name; *(name = cursor_string(cursor));) {
        ARRAY_PUSH(files, (struct line_file){.name = name, .folder = cursor_leb128(cursor, false)});
        cursor_leb128(cursor, false); /* its time */
        cursor_leb128(cursor, false); /* its size */
    }
}

static void read_header(struct module *module, const struct dwarf_file *file, uint64_t offset,
                        struct line_table *table)
{
    struct cursor all = cursor_at(file->lines, offset);
    struct header_reader reader = {.file = file, .offset_size = 4};
    uint64_t length = cursor_unsigned(&all, 4);
    if (length == UINT32_MAX)
        length = cursor_unsigned(&all, reader.offset_size = 8);
    all = cursor_at(cursor_take(&all, length), 0);
    uint64_t version = cursor_unsigned(&all, 2);
    cursor_take(&all, version >= 5 ? 2 : 0); /* the sizes of an address and a selector */
    reader.cursor = cursor_at(cursor_take(&all, cursor_unsigned(&all, reader.offset_size)), 0);

    struct cursor *header = &reader.cursor;
    table->instruction_size = cursor_unsigned(header, 1);
    cursor_take(header, version >= 4 ? 1 : 0); /* operations to an instruction */
    table->starts_as_statement = cursor_unsigned(header, 1);
    table->line_base = (int8_t)cursor_unsigned(header, 1);
    table->line_range = cursor_unsigned(header, 1);
    table->first_special = cursor_unsigned(header, 1);
    table->operand_counts = cursor_take(header, table->first_special - 1);
    if (header->has_failed || !table->line_range || version < 2 || version > 5)
        return;
    table->program = cursor_take(&all, all.left);

    SCOPED_ARRAY struct file_list folders = {0}, files = {0};
    if (version >= 5) {
        read_described_list(&reader, &folders);
        read_described_list(&reader, &files);
    } else {
        read_old_lists(header, &folders, &files);
    }
    table->folders = KEEP_ARRAY(struct line_files, &module->pool, &folders);
    table->files = KEEP_ARRAY(struct line_files, &module->pool, &files);
}

static struct line_table *table_of(struct module *module, struct unit *unit)
{
    if (unit->lines)
        return unit->lines;
    unit->lines = POOL_NEW(&module->pool, struct line_table);
    const struct debug_info *info = module->debug_info;
    Dwarf *owner = dwarf_cu_getdwarf(unit->skeleton.cu);
    uint64_t offset = die_number(&unit->skeleton, DW_AT_stmt_list, UINT64_MAX);
    if (owner == info->main.dwarf || owner == info->shared.dwarf)
        read_header(module, owner == info->main.dwarf ? &info->main : &info->shared, offset,
                    unit->lines);
    return unit->lines;
}

size_t unit_file_count(struct module *module, struct unit *unit)
{
    return table_of(module, unit)->files.count;
}

const char *unit_file_name(struct module *module, struct unit *unit, uint64_t index)
{
    return basename(table_of(module, unit)->files.items[index].name);
}

static void add_path_part(struct text *path, const char *part)
{
    if (part[0] == '/')
        path->length = 0;
    while (starts_with(part, "./"))
        part += 2;
    if (!*part || strcmp(part, ".") == 0)
        return;
    if (path->length && path->bytes[path->length - 1] != '/')
        text_add_char(path, '/');
    text_add(path, part);
}

const char *unit_file(struct module *module, struct unit *unit, uint64_t index)
{
    struct line_table *table = table_of(module, unit);
    if (index >= table->files.count || !*table->files.items[index].name)
        return NULL;
    struct line_file *file = &table->files.items[index];
    if (!file->path) {
        /* Folder 0 is the unit's own, which the others are relative to. */
        const char *first = table->folders.count ? table->folders.items[0].name : "";
        SCOPED_TEXT struct text path = {0};
        add_path_part(&path, *first ? first : die_string(&unit->skeleton, DW_AT_comp_dir) ?: "");
        if (file->folder && file->folder < table->folders.count)
            add_path_part(&path, table->folders.items[file->folder].name);
        add_path_part(&path, file->name);
        file->path = pool_copy_string(&module->pool, text_string(&path), path.length);
    }
    return file->path;
}

/* These two return whether the opcode adds `row` to the table. */
static bool run_extended(struct cursor *program, struct line_row *row)
{
    struct cursor operands = cursor_at(cursor_take(program, cursor_leb128(program, false)), 0);
    uint64_t opcode = cursor_unsigned(&operands, 1);
    if (opcode == DW_LNE_set_address)
        row->file_address = cursor_unsigned(&operands, LESSER(operands.left, 8));
    if (opcode == DW_LNE_set_discriminator && cursor_leb128(&operands, false))
        row->has_discriminator = true;
    row->is_end = opcode == DW_LNE_end_sequence;
    return row->is_end;
}

static bool run_opcode(const struct line_table *table, struct cursor *program, struct line_row *row)
{
    unsigned opcode = cursor_unsigned(program, 1);
    if (opcode >= table->first_special) {
        unsigned special = opcode - table->first_special;
        row->file_address += special / table->line_range * table->instruction_size;
        row->line += table->line_base + special % table->line_range;
        return true;
    }
    switch (opcode) {
    case 0:
        return run_extended(program, row);
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        row->file_address += cursor_leb128(program, false) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += cursor_leb128(program, true);
        break;
    case DW_LNS_set_file:
        row->file = cursor_leb128(program, false);
        break;
    case DW_LNS_negate_stmt:
        row->is_statement = !row->is_statement;
        break;
    case DW_LNS_const_add_pc:
        row->file_address +=
            (255U - table->first_special) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->file_address += cursor_unsigned(program, 2);
        break;
    case DW_LNS_set_prologue_end:
        row->is_prologue_end = true;
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts.data[opcode - 1]; i++)
            cursor_leb128(program, false);
    }
    return false;
}

static void run_sequence(const struct line_table *table, struct cursor *program,
                         struct row_list *rows)
{
    struct line_row row = {.file = 1, .line = 1, .is_statement = table->starts_as_statement};
    for (bool is_in_blocks = false; program->left && !row.is_end;) {
        if (!run_opcode(table, program, &row))
            continue;
        /* As in gdb, the basic blocks of one line are one row, so that a step passes them all. */
        bool is_same_line =
            rows->count && row.line == ARRAY_LAST(rows).line && row.file == ARRAY_LAST(rows).file;
        is_in_blocks = row.has_discriminator || (is_in_blocks && is_same_line);
        row.has_discriminator = false;
        if (is_in_blocks && is_same_line && !row.is_end && !row.is_prologue_end)
            continue;
        if (rows->count && row.file_address < ARRAY_LAST(rows).file_address)
            row.file_address = ARRAY_LAST(rows).file_address;
        /* A row where its sequence ends has no code, and would pass for the next function's. */
        while (row.is_end && rows->count && ARRAY_LAST(rows).file_address == row.file_address)
            rows->count--;
        ARRAY_PUSH(rows, row);
        row.is_prologue_end = false;
    }
}

static struct line_rows decode_rows(struct module *module, const struct line_table *table)
{
    struct sequence {
        uint64_t start;
        size_t first, count;
    };
    SCOPED_ARRAY ARRAY(struct sequence) sequences = {0};
    SCOPED_ARRAY struct row_list rows = {0}, sequence = {0};
    for (struct cursor program = cursor_at(table->program, 0); program.left; sequence.count = 0) {
        run_sequence(table, &program, &sequence);
        if (sequence.count < 2 || !ARRAY_LAST(&sequence).is_end ||
            !sequence.items[0].file_address ||
            !module_is_code(module, sequence.items[0].file_address))
            continue;
        ARRAY_PUSH(&sequences,
                   (struct sequence){sequence.items[0].file_address, rows.count, sequence.count});
        ARRAY_APPEND(&rows, sequence.items, sequence.count);
    }
    ARRAY_SORT_BY_KEY(&sequences);

    /* Of functions that the linker has folded, the first one's lines stand. */
    struct line_row *sorted = pool_allocate(&module->pool, rows.count * sizeof *sorted);
    size_t count = 0;
    ARRAY_EACH(each, &sequences) {
        if (count && each->start < sorted[count - 1].file_address)
            continue;
        memcpy(sorted + count, rows.items + each->first, each->count * sizeof *sorted);
        count += each->count;
    }
    return (struct line_rows){sorted, count};
}

struct line_rows unit_rows(struct module *module, struct unit *unit)
{
    struct line_table *table = table_of(module, unit);
    if (!table->rows.items)
        table->rows = decode_rows(module, table);
    return table->rows;
}

struct source_place die_place(struct module *module, Dwarf_Die *die, unsigned file_attribute,
                              unsigned line_attribute)
{
    /* The index counts in the table of the unit that has the attribute, which may be another. */
    Dwarf_Attribute attribute;
    Dwarf_Die root;
    uint64_t index;
    if (!attribute_constant(dwarf_attr_integrate(die, file_attribute, &attribute), &index) ||
        !dwarf_cu_die(attribute.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL))
        return (struct source_place){0};
    return (struct source_place){unit_file(module, unit_of(module, &root), index),
                                 die_inherited_number(die, line_attribute, 0)};
}
