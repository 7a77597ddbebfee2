/* For reading a store as an autotuner does. */
#pragma once

/* 1 if the owners of these two heads use each other's timings. */
int sq_store_heads_agree(const char *first, const char *second);
