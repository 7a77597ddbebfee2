#include "store_api.h"

#include "autotuner/owner.h"

int sq_store_heads_agree(const char *first, const char *second) {
    return sq_owner_agrees(&(sq_owner){.head = (char *)first}, sq_span_of(second));
}
