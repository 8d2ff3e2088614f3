#include "tracer/trace/section.h"

#include "base/protobuf.h"

#include <assert.h>
#include <xxhash.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

enum {
    /* A smaller body would only grow. */
    SMALLEST_COMPRESSED = 128,
    /* Columns have few distinct bytes, so shorter matches are chance, and cost time and space. */
    SHORTEST_MATCH = 7,
    CHEAP_RATIO = 9,
    RESTED_SECTIONS = 64,
};

/* How a run of bytes is compressed. */
struct effort {
    int level;
    bool codes_entropy;
};

enum {
    LEVEL_NO_SEARCH = -100000
};

static const struct effort EFFORT_USUAL = {1, true};
/* In two thirds of the time, and a sixth larger. */
static const struct effort EFFORT_HURRIED = {1, false};
/* Times are noise over a few values: entropy coding gains all there is, and a search nothing. */
static const struct effort EFFORT_NOISE = {LEVEL_NO_SEARCH, true};
static const struct effort EFFORT_NONE = {LEVEL_NO_SEARCH, false};

void columns_clear(struct columns *columns)
{
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        columns->of[column].count = 0;
}

void columns_deinit(struct columns *columns)
{
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        ARRAY_FREE(&columns->of[column]);
}

void packer_init(struct packer *packer, enum section_packing packing)
{
    *packer = (struct packer){.compressor = packing == PACKING_ZSTD ? ZSTD_createCCtx() : NULL};
}

void packer_deinit(struct packer *packer)
{
    ZSTD_freeCCtx(packer->compressor);
    ARRAY_FREE(&packer->out);
}

void packer_add_file_header(struct packer *packer)
{
    struct file_header header = {.version = TRACE_VERSION};
    memcpy(header.magic, TRACE_MAGIC, sizeof(header.magic));
    ARRAY_APPEND(&packer->out, (const uint8_t *)&header, sizeof(header));
}

static uint64_t section_checksum(const struct section_header *header, const uint8_t *stored)
{
    uint64_t seed = XXH3_64bits(header, offsetof(struct section_header, checksum));
    return XXH3_64bits_withSeed(stored, header->stored_size, seed);
}

bool section_is_intact(const struct section_header *header, const uint8_t *stored)
{
    return section_checksum(header, stored) == header->checksum;
}

static struct section_header packer_begin(struct packer *packer, enum section_kind kind,
                                          size_t size)
{
    ARRAY_RESERVE(&packer->out, sizeof(struct section_header));
    packer->out.count += sizeof(struct section_header);
    bool compresses = packer->compressor && size >= SMALLEST_COMPRESSED;
    return (struct section_header){.kind = kind, .packing = compresses};
}

/* A compressed piece is a zstd frame of its own. */
static void packer_add_piece(struct packer *packer, struct section_header *header,
                             struct bytes piece, struct effort effort)
{
    struct buffer *out = &packer->out;
    size_t stored_size = piece.size;
    if (header->packing == PACKING_NONE) {
        ARRAY_APPEND(out, piece.data, piece.size);
    } else {
        size_t bound = ZSTD_compressBound(piece.size);
        ARRAY_RESERVE(out, bound);
        ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, effort.level);
        ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_minMatch, SHORTEST_MATCH);
        ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_literalCompressionMode,
                               effort.codes_entropy ? ZSTD_ps_enable : ZSTD_ps_disable);
        stored_size = ZSTD_compress2(packer->compressor, out->items + out->count, bound, piece.data,
                                     piece.size);
        /* With room for the bound, only memory can run out. */
        assert(!ZSTD_isError(stored_size));
        out->count += stored_size;
    }
    header->size += piece.size;
    header->stored_size += stored_size;
}

static void packer_end(struct packer *packer, struct section_header *header)
{
    uint8_t *stored = packer->out.items + packer->out.count - header->stored_size;
    header->checksum = section_checksum(header, stored);
    memcpy(stored - sizeof(*header), header, sizeof(*header));
}

void packer_add(struct packer *packer, enum section_kind kind, struct bytes body)
{
    struct section_header header = packer_begin(packer, kind, body.size);
    packer_add_piece(packer, &header, body, EFFORT_USUAL);
    packer_end(packer, &header);
}

/*
 * zstd's time goes with the size of what it puts out, so a column that shrinks greatly costs less
 * to compress than to write. In a hurry, the others are stored as they are, and tried now and then.
 */
static void packer_add_column(struct packer *packer, struct section_header *header,
                              enum column column, struct bytes bytes)
{
    unsigned *rest = &packer->rests[column];
    if (packer->is_hurried && *rest && column != COLUMN_OPERATIONS) {
        --*rest;
        packer_add_piece(packer, header, bytes, EFFORT_NONE);
        return;
    }
    size_t before = packer->out.count;
    struct effort effort = packer->is_hurried ? EFFORT_HURRIED : EFFORT_USUAL;
    packer_add_piece(packer, header, bytes, column == COLUMN_TIMES ? EFFORT_NOISE : effort);
    if (header->kind == SECTION_EVENTS)
        *rest = bytes.size >= CHEAP_RATIO * (packer->out.count - before) ? 0 : RESTED_SECTIONS;
}

void packer_add_columns(struct packer *packer, enum section_kind kind,
                        const struct columns *columns)
{
    struct section_header header = packer_begin(packer, kind, columns_size(columns));
    SCOPED_ARRAY struct buffer heading = {0};
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        if (!columns->of[column].count)
            continue;
        heading.count = 0;
        protobuf_add_heading(&heading, column + 1, columns->of[column].count);
        packer_add_piece(packer, &header, buffer_bytes(&heading), EFFORT_USUAL);
        packer_add_column(packer, &header, column, buffer_bytes(&columns->of[column]));
    }
    packer_end(packer, &header);
}

void unpacker_deinit(struct unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->decompressor);
    ARRAY_FREE(&unpacker->body);
}

bool unpacker_open(struct unpacker *unpacker, const struct section_header *header,
                   const uint8_t *stored, struct bytes *body)
{
    if (header->packing == PACKING_NONE) {
        *body = (struct bytes){stored, header->stored_size};
        return true;
    }
    if (header->packing != PACKING_ZSTD || header->size > SECTION_MAX_SIZE)
        return false;

    if (!unpacker->decompressor)
        unpacker->decompressor = ZSTD_createDCtx();
    ARRAY_RESERVE(&unpacker->body, header->size + CHANGES_SLACK);
    *body = (struct bytes){unpacker->body.items, header->size};
    return unpacker->decompressor &&
           ZSTD_decompressDCtx(unpacker->decompressor, unpacker->body.items, header->size, stored,
                               header->stored_size) == header->size;
}
