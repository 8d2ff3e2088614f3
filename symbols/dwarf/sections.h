/*
 * Handing an ELF file to libdw.
 *
 * libdw would inflate every debug section with zlib, one after another, and cannot read zstd before
 * 0.189. So the sections that we read are inflated here, and the others are hidden from it.
 */
#pragma once

#include "symbols/elf/file.h"

#include <elfutils/libdw.h>

struct dwarf_file {
    Dwarf *dwarf;
    /* What line tables are made of, since those are not read through libdw. */
    struct bytes lines, line_strings, strings;
    void *inflated;
    size_t inflated_size;
};

/* `file` must outlive it. After a failure it must still be deinitialised. */
MUST_CHECK bool dwarf_file_init(struct dwarf_file *dwarf, struct elf_file *file,
                                struct error *error);
void dwarf_file_deinit(struct dwarf_file *dwarf);
