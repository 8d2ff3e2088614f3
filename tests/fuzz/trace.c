/*
 * Traces, through the reader, the filters, the value printer and every view.
 *
 * The mutator changes what is inside a section and then packs it again, so its work gets past the
 * checksums and the compression. An input is thus a real trace, which calltap itself can be given.
 */
#include "tests/fuzz/fuzz.h"
#include "tracer/trace/section.h"

/* The header's reserved word, which readers ignore, chooses among these. */
static const char *const COMMANDS[] = {
    "replay FILE",
    "replay --fold --src --color always FILE",
    "replay --tail 3 --full-names FILE",
    "replay -C *a* -t 100ns FILE",
    "replay -F *e* -N *s -H m* -D 3 --hide-std FILE",
    "report FILE",
    "report --by-thread --format csv FILE",
    "report --format json FILE",
    "report --slowest 3 FILE",
    "report --histogram * FILE",
    "graph FILE",
    "graph --function *a* FILE",
    "info FILE",
    "info --format json FILE",
    "diff --values FILE FILE",
    "export --format jsonl --src FILE",
    "export --format perfetto FILE",
    "export --format chrome FILE",
    "export --format folded FILE",
    "export --format html FILE",
};

enum {
    CHOICE_OFFSET = offsetof(struct file_header, reserved),
    /* How much one mutation may add to a section. */
    GROWTH = 64,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_FUZZ_FILE struct fuzz_file file = fuzz_file_create(data, size);
    size_t choice = size > CHOICE_OFFSET ? data[CHOICE_OFFSET] : 0;
    fuzz_run_command(COMMANDS[choice % COUNT_OF(COMMANDS)], file.path);
    return 0;
}

struct section {
    struct section_header header;
    const uint8_t *stored;
};

struct sections ARRAY_OF(struct section);

static struct sections sections_of(const uint8_t *data, size_t size)
{
    struct sections sections = {0};
    struct section section;
    for (size_t at = sizeof(struct file_header); at + sizeof(section.header) <= size;) {
        memcpy(&section.header, data + at, sizeof(section.header));
        section.stored = data + at + sizeof(section.header);
        at += sizeof(section.header) + section.header.stored_size;
        if (at <= size)
            ARRAY_PUSH(&sections, section);
    }
    return sections;
}

static void add_mutated(struct packer *packer, const struct section *section)
{
    SCOPED(unpacker_deinit) struct unpacker unpacker = {0};
    struct bytes body;
    if (!unpacker_open(&unpacker, &section->header, section->stored, &body))
        return;
    SCOPED_FREE uint8_t *copy = memory_allocate(body.size + GROWTH, 1);
    memcpy(copy, body.data, body.size);
    size_t size = LLVMFuzzerMutate(copy, body.size, body.size + GROWTH);
    packer_add(packer, section->header.kind, (struct bytes){copy, size});
}

static void add_sections(struct packer *packer, const struct sections *sections, size_t mutated)
{
    uint64_t index_offset = 0;
    ARRAY_EACH(section, sections) {
        if (section->header.kind == SECTION_INDEX)
            index_offset = packer->out.count;
        if (section == &sections->items[mutated])
            add_mutated(packer, section);
        else if (section->header.kind == SECTION_END)
            packer_add(packer, SECTION_END,
                       (struct bytes){(void *)&index_offset, sizeof(uint64_t)});
        else
            ARRAY_APPEND(&packer->out, section->stored - sizeof(section->header),
                         sizeof(section->header) + section->header.stored_size);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    SCOPED_ARRAY struct sections sections = sections_of(data, size);
    if (!sections.count || rand_r(&seed) % 32 == 0)
        return LLVMFuzzerMutate(data, size, room);
    if (rand_r(&seed) % 4 == 0)
        data[CHOICE_OFFSET] = rand_r(&seed);

    SCOPED(packer_deinit) struct packer packer = {0};
    ARRAY_APPEND(&packer.out, data, sizeof(struct file_header));
    add_sections(&packer, &sections, rand_r(&seed) % sections.count);
    if (packer.out.count > room)
        return size;
    memcpy(data, packer.out.items, packer.out.count);
    return packer.out.count;
}
