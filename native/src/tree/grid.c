/* The best ways for two loops whose blocks are settled. */
#include "tree/ways.h"

#define WINDOW 16         /* the grid's shorter side is tried up to this */
#define COUNTABLE 0x1p22f /* floats count exactly up to here, with room to round */

float sq_choose_grid(int64_t children, const float blocks[2], int64_t ways[2]) {
    float all = sq_clamp((float)children, 1, COUNTABLE), loads[2][WINDOW];
    float exact[] = {sq_clamp(blocks[0], 0, COUNTABLE), sq_clamp(blocks[1], 0, COUNTABLE)};
    float counts[] = {sq_ceiling(exact[0]), sq_ceiling(exact[1])};
    int window = (int)sq_min(((int)sqrtf(all) + 3) & ~3, WINDOW); /* in whole vectors */
    for (int turned = 0; turned < 2; turned++) {
        float first = counts[turned], second = counts[!turned];
        float most_first = exact[turned], most_second = exact[!turned];
        for (int at = 0; at < window; at++) {
            float one = sq_clamp(sq_clamp((float)(at + 1), 1, all), 1, first);
            float other = sq_clamp((float)(int32_t)((all + 0.5f) / one), 1, second);
            float load = sq_clamp(sq_ceiling(first / one), 0, most_first) *
                         sq_clamp(sq_ceiling(second / other), 0, most_second);
            loads[turned][at] = load * (1 - 0x1p-10f * one * other / all); /* a tie: the larger */
        }
    }
    int best_turned = 0, best = 0;
    float least = INFINITY;
    for (int turned = 0; turned < 2; turned++)
        for (int at = 0; at < window; at++)
            if (loads[turned][at] < least)
                least = loads[turned][at], best_turned = turned, best = at;
    int64_t one = ways[best_turned] =
        sq_min(sq_min(best + 1, children), (int64_t)counts[best_turned]);
    ways[!best_turned] = sq_min(children / one, (int64_t)counts[!best_turned]);
    return least;
}
