#include "seqtune.h"

int seqtune_abi_version(void) { return SEQTUNE_ABI_VERSION; }

const char *seqtune_version(void) { return SQ_VERSION; }
