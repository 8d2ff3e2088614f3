/* Putting a location together from its pieces. Only `symbols/` includes this. */
#pragma once

#include "base/pool.h"
#include "symbols/location.h"

/* All zeros is an empty row. */
struct pieces {
    ARRAY(struct piece) row;
    uint64_t size;
    bool has_any;
};

/* Pieces come in order of `offset`. The gaps become missing pieces, and overlaps are dropped. */
void pieces_put(struct pieces *pieces, uint64_t offset, struct piece piece);
void pieces_put_register(struct pieces *pieces, uint64_t offset, uint64_t size, unsigned number);
/* At `distance` bytes above the return address's own end. */
void pieces_put_stack(struct pieces *pieces, uint64_t offset, uint64_t size, uint64_t distance,
                      struct pool *pool);

/* Fills up to `size` and frees the row. The location is empty if every piece is missing. */
struct location pieces_finish(struct pieces *pieces, uint64_t size, struct pool *pool);

/* Whether it has pieces, and all that are not missing are of this kind. */
bool location_is_only(struct location location, enum piece_kind kind);

/* For a value with no bytes worth reading: one missing piece, and so not optimized out. */
struct location location_of_nothing(uint64_t size, struct pool *pool);

/* The value that a pointer points at, given where the pointer is: in a register or the stack. */
struct location location_through(struct location pointer, uint64_t size, struct pool *pool);
