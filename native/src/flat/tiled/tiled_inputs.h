/* The feature set "tiled-2". docs/formats/model.md lists the inputs. NaN stands for unknown. */
#pragma once

#include "space/tiling.h"
#include "tuner/tuner.h"

#define SQ_TILED_FEATURES "tiled-2"
#define SQ_TRAITS 18

/* What the exact terms need of a configuration. */
typedef struct sq_tile {
    float first[SEQTUNE_MAX_LOOPS], last[SEQTUNE_MAX_LOOPS]; /* the outermost and innermost tiles */
    float units;  /* multiprocessors, or CPU threads, that share the first tiles */
    float splits; /* of the reduction */
} sq_tile;

/* How many inputs each of the next three functions writes. */
size_t sq_case_input_count(const sq_kernel *kernel);
size_t sq_context_input_count(const sq_kernel *kernel);
size_t sq_configuration_input_count(const sq_kernel *kernel);

/* Also gives each loop's extent. */
void sq_case_inputs(const seqtune_tuner *tuner, const int64_t *sizes, float *inputs,
                    float *extents);
/* The machine's traits come first. */
void sq_context_inputs(const seqtune_tuner *tuner, float *inputs);
/* A tile that depends on the sizes is taken at `sizes`. False if the tiling has no value there. */
bool sq_configuration_inputs(const seqtune_tuner *tuner, const int64_t *sizes,
                             const int64_t *tunables, float *inputs, sq_tile *tile);
