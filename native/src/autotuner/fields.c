#include "autotuner/fields.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "graph/checksum.h"

#define CHECK_DIGITS 8

bool sq_field_is_plain(unsigned char byte) {
    return byte > ' ' && byte < 127 && byte != '%' && byte != ',';
}

void sq_field_write(sq_writer *out, sq_span text) {
    for (size_t at = 0; at < text.length; at++) {
        size_t start = at;
        while (at < text.length && sq_field_is_plain((unsigned char)text.data[at])) at++;
        sq_write(out, "%.*s", (int)(at - start), text.data + start);
        if (at < text.length) sq_write(out, "%%%02X", (unsigned char)text.data[at]);
    }
}

bool sq_field_spells(sq_span escaped, const char *text) {
    for (; *text; text++) {
        char own[4] = {*text};
        if (!sq_field_is_plain((unsigned char)*text))
            snprintf(own, sizeof own, "%%%02X", (unsigned char)*text);
        size_t length = strlen(own);
        if (escaped.length < length || memcmp(escaped.data, own, length)) return false;
        escaped.data += length, escaped.length -= length;
    }
    return !escaped.length;
}

bool sq_field_hexadecimal(sq_span text, size_t digits, uint64_t *value) {
    *value = 0;
    if (text.length != digits) return false;
    for (size_t at = 0; at < digits; at++) {
        char digit = text.data[at];
        bool is_letter = digit >= 'a' && digit <= 'f';
        if (!is_letter && (digit < '0' || digit > '9')) return false;
        *value = *value << 4 | (uint64_t)(is_letter ? digit - 'a' + 10 : digit - '0');
    }
    return true;
}

void sq_line_end(sq_writer *out, size_t start) {
    uint32_t check = out->data ? sq_crc32(0, (sq_span){out->data + start, out->length - start}) : 0;
    sq_write(out, " %08" PRIx32 "\n", check);
}

/* A text writer's NUL may have been sent with the text. An editor may have added a byte order mark
 * and carriage returns. */
sq_span sq_line_take(sq_span *text) {
    sq_span line = sq_span_take(text, '\n');
    while (line.length && memchr("\0\xEF\xBB\xBF", (unsigned char)line.data[0], 4))
        line.data++, line.length--;
    if (line.length && line.data[line.length - 1] == '\r') line.length--;
    return line;
}

bool sq_line_is_whole(sq_span *line) {
    if (line->length <= CHECK_DIGITS + 1) return false;
    sq_span body = {line->data, line->length - CHECK_DIGITS - 1};
    sq_span digits = {body.data + body.length + 1, CHECK_DIGITS};
    uint64_t check;
    if (!sq_field_hexadecimal(digits, CHECK_DIGITS, &check) || check != sq_crc32(0, body))
        return false;
    *line = body;
    return true;
}

bool sq_line_is_cut(sq_span line) {
    size_t length = strlen(SQ_CUT_MARK);
    return line.length >= length && !memcmp(line.data + line.length - length, SQ_CUT_MARK, length);
}
