/* What the speed benchmark's C programs share. Each prints lines of "name value". */
#ifndef SPEED_COMMON_H
#define SPEED_COMMON_H

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline void report(const char *name, double value) { printf("%s %.6g\n", name, value); }

static inline void stop(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(1);
}

/* Returns how many items of `size` bytes it read. */
static inline size_t read_array(const char *path, void *items, size_t size, size_t capacity) {
    FILE *file = fopen(path, "rb");
    if (!file) stop(path);
    size_t count = fread(items, size, capacity, file);
    fclose(file);
    return count;
}

/* The peak resident memory of this process, libraries included. Call it before printing: printf's
 * own pages would count. */
static inline double peak_bytes(void) {
    char status[4096] = "";
    read_array("/proc/self/status", status, 1, sizeof status - 1);
    const char *line = strstr(status, "VmHWM:");
    if (!line) stop("no VmHWM in /proc/self/status");
    return 1024.0 * (double)atol(line + strlen("VmHWM:"));
}

#endif
