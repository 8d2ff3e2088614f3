#include "tracer/planning/code_search.h"

#include "symbols/code.h"
#include "symbols/symbols.h"

#include <asm/prctl.h>
#include <sys/syscall.h>

/* How far apart a system call's number and its first argument may be set. */
enum {
    NEARBY_BYTES = 48
};

/* memchr reads many times faster than memmem, so the search is for the rarest byte. */
static size_t rarest_index(struct bytes wanted)
{
    static const uint8_t common[] = {0x00, 0x01, 0x0f, 0x10, 0x48, 0x89, 0x8b, 0xff};
    for (size_t i = 0; i < wanted.size; i++)
        if (!memchr(common, wanted.data[i], sizeof common))
            return i;
    return 0;
}

void module_find_code(struct module *module, struct bytes wanted, struct addresses *found)
{
    size_t rare = rarest_index(wanted);
    struct spans spans = module_code_spans(module);
    ARRAY_EACH(span, &spans) {
        struct bytes code = module_bytes_at(module, span->start);
        size_t size = LESSER(code.size, span->end - span->start);
        for (size_t at = 0; at + wanted.size <= size; at++) {
            const uint8_t *hit =
                memchr(code.data + at + rare, wanted.data[rare], size - wanted.size - at + 1);
            if (!hit)
                break;
            at = (size_t)(hit - code.data) - rare;
            if (memcmp(code.data + at, wanted.data, wanted.size) == 0)
                ARRAY_PUSH(found, span->start + at);
        }
    }
}

static bool has_wrgsbase(struct module *module)
{
    /* f3 REX 0f ae /3, on a register. */
    static const uint8_t opcode[] = {0x0f, 0xae};
    enum {
        PREFIX_LENGTH = 2,
        MODRM_MASK = 0xf8,
        MODRM_WRGSBASE = 0xd8
    };
    SCOPED_ARRAY struct addresses found = {0};
    module_find_code(module, (struct bytes){opcode, sizeof opcode}, &found);
    ARRAY_EACH(address, &found) {
        struct bytes code = module_bytes_at(module, *address - PREFIX_LENGTH);
        if (code.size > PREFIX_LENGTH + sizeof opcode && code.data[0] == 0xf3 &&
            (code.data[1] | 1) == 0x49 &&
            (code.data[PREFIX_LENGTH + sizeof opcode] & MODRM_MASK) == MODRM_WRGSBASE)
            return true;
    }
    return false;
}

static bool calls_arch_prctl(struct module *module)
{
    const uint32_t number = SYS_arch_prctl, request = ARCH_SET_GS;
    struct imports imports = module_imports(module);
    bool has_wrapper = false;
    ARRAY_EACH(import, &imports)
        has_wrapper |= import->name && strcmp(import->name, "arch_prctl") == 0;

    SCOPED_ARRAY struct addresses found = {0};
    const uint32_t *anchor = has_wrapper ? &request : &number;
    module_find_code(module, (struct bytes){(const uint8_t *)anchor, sizeof *anchor}, &found);
    ARRAY_EACH(address, &found) {
        struct bytes near = module_bytes_at(module, *address - NEARBY_BYTES);
        const uint8_t *hit = near.size ? memmem(near.data, LESSER(near.size, 2 * NEARBY_BYTES),
                                                &request, sizeof request)
                                       : NULL;
        /* `mov $request, %edi` or `%esi`. */
        if (hit && hit > near.data && (hit[-1] == 0xbf || hit[-1] == 0xbe))
            return true;
    }
    return false;
}

bool module_sets_gs(struct module *module)
{
    return has_wrgsbase(module) || calls_arch_prctl(module);
}
