#include "graph/protobuf.h"

#include <string.h>

static inline bool take_varint(sq_span *rest, uint64_t *value) {
    uint64_t sum = 0;
    for (size_t at = 0; at < rest->length && at < 10; at++) {
        unsigned char byte = (unsigned char)rest->data[at];
        sum |= (uint64_t)(byte & 0x7f) << (7 * at);
        if (byte < 0x80) {
            *rest = (sq_span){rest->data + at + 1, rest->length - at - 1};
            *value = sum;
            return true;
        }
    }
    return false;
}

static inline bool take_field(sq_span *rest, sq_field *field) {
    sq_span ahead = *rest;
    uint64_t tag, length = 0, integer = 0;
    if (!take_varint(&ahead, &tag) || tag < 8) return false;
    switch (tag & 7) {
    case SQ_VARINT:
        if (!take_varint(&ahead, &integer)) return false;
        break;
    case SQ_BYTES:
        if (!take_varint(&ahead, &length)) return false;
        break;
    case SQ_FIXED64: length = 8; break;
    case SQ_FIXED32: length = 4; break;
    default: return false;
    }
    if (length > ahead.length) return false;
    *field = (sq_field){tag >> 3, (sq_wire)(tag & 7), (int64_t)integer, {ahead.data, length}};
    *rest = (sq_span){ahead.data + length, ahead.length - length};
    return true;
}

bool sq_proto_next(sq_span *rest, sq_field *field) { return take_field(rest, field); }

bool sq_proto_find(sq_span *rest, uint64_t number, sq_span *found) {
    for (sq_field field; take_field(rest, &field);)
        if (field.number == number && field.wire == SQ_BYTES) {
            *found = field.bytes;
            return true;
        }
    return false;
}

bool sq_proto_whole(sq_span message) {
    for (sq_field field; take_field(&message, &field);) continue;
    return !message.length;
}

sq_span sq_proto_bytes(sq_span message, uint64_t number) {
    sq_span found = {0};
    while (sq_proto_find(&message, number, &found)) continue;
    return found;
}

int64_t sq_proto_integer(sq_span message, uint64_t number) {
    int64_t found = 0;
    for (sq_field field; take_field(&message, &field);)
        if (field.number == number && field.wire == SQ_VARINT) found = field.integer;
    return found;
}

size_t sq_proto_integers(sq_span message, uint64_t number, int64_t *values, size_t capacity) {
    size_t count = 0;
    for (sq_field field; take_field(&message, &field);) {
        if (field.number != number) continue;
        if (field.wire == SQ_VARINT && count++ < capacity) values[count - 1] = field.integer;
        for (uint64_t packed; field.wire == SQ_BYTES && take_varint(&field.bytes, &packed); count++)
            if (count < capacity) values[count] = (int64_t)packed;
    }
    return count;
}

size_t sq_proto_floats(sq_span message, uint64_t number, float *values, size_t capacity) {
    size_t count = 0;
    for (sq_field field; take_field(&message, &field);) {
        if (field.number != number || (field.wire != SQ_FIXED32 && field.wire != SQ_BYTES))
            continue;
        size_t here = field.bytes.length / 4;
        if (count < capacity)
            sq_floats_from_bytes(values + count, field.bytes.data,
                                 here < capacity - count ? here : capacity - count);
        count += here;
    }
    return count;
}

void sq_floats_from_bytes(float *values, const void *bytes, size_t count) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    if (count) memmove(values, bytes, 4 * count);
#else
    for (size_t at = 0; at < count; at++) {
        uint32_t word;
        memcpy(&word, (const char *)bytes + 4 * at, 4);
        word = __builtin_bswap32(word);
        memcpy(values + at, &word, 4);
    }
#endif
}
