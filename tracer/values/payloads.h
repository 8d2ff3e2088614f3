/*
 * What the recorder does with payloads, short of printing them.
 *
 * Descriptions and payloads are untrusted. An empty description stands for "nothing is known".
 */
#pragma once

#include "base/array.h"

#include <stdbool.h>

enum payload_kind {
    PAYLOAD_ARGUMENTS,
    PAYLOAD_RESULT,
};

/*
 * One return ends every frame of a chain of tail calls. This appends to `adapted` the result
 * payload of description `to`, given one of description `from`. It appends nothing, and returns
 * false, if `to` has no result or `from` did not record it. An empty result payload is "unknown".
 */
bool result_adapt(struct bytes from, struct bytes payload, struct bytes to, struct buffer *adapted);

/*
 * 0 if the description has no result. Otherwise a hash that two descriptions share when a result
 * payload of one is, as it stands, also one of the other, so that it needs no adapting.
 */
uint64_t description_result_form(struct bytes bytes);

/* Ask once for each description: most have none, and their payloads need no look. */
bool description_has_code_pointers(struct bytes description, enum payload_kind kind);

/* Appends the addresses that would print as `&name`, if a name were known. None is NULL. */
void payload_find_code_pointers(struct bytes description, enum payload_kind kind,
                                struct bytes payload, struct addresses *found);
