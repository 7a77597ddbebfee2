#include "machine/host/cgroup.h"

#include <string.h>

typedef enum controller { CPU, CPUSET, MEMORY, CONTROLLER_COUNT } controller;
static const char controller_names[CONTROLLER_COUNT][8] = {"cpu", "cpuset", "memory"};

enum { MAX_GROUP_PATH = 1024 };

typedef struct group {
    int version;               /* 1 or 2; 0 if the caller is in no such group */
    char path[MAX_GROUP_PATH]; /* within its hierarchy; "" for the top */
    char folder[MAX_GROUP_PATH];
    size_t mount_length; /* how much of `folder` is the mount point */
} group;

static bool copy_path(char path[MAX_GROUP_PATH], sq_span from) {
    if (from.length >= MAX_GROUP_PATH) return false;
    if (sq_span_is(from, "/")) from.length = 0;
    memcpy(path, from.data, from.length);
    path[from.length] = '\0';
    return true;
}

/* mountinfo writes a space as \040, and likewise tabs, newlines and backslashes. */
static bool copy_escaped_path(char path[MAX_GROUP_PATH], sq_span from) {
    if (!copy_path(path, from)) return false;
    char *to = path;
    for (const char *c = path; *c; c++) {
        bool octal = *c == '\\' && strspn(c + 1, "01234567") >= 3;
        *to++ = octal ? (char)((c[1] - '0') * 64 + (c[2] - '0') * 8 + (c[3] - '0')) : *c;
        if (octal) c += 3;
    }
    *to = '\0';
    return true;
}

/* Lines read "4:cpu,cpuacct:/path" for v1 and "0::/path" for v2, which has what v1 does not. */
static void read_membership(sq_files *files, group groups[CONTROLLER_COUNT]) {
    sq_span line;
    sq_files_open(files, "/proc/self/cgroup");
    while (sq_files_line(files, &line)) {
        sq_span_take(&line, ':');
        sq_span names = sq_span_take(&line, ':');
        for (int i = 0; i < CONTROLLER_COUNT; i++) {
            bool has = names.length ? sq_list_has(names, ',', controller_names[i])
                                    : groups[i].version == 0;
            if (has && copy_path(groups[i].path, line)) groups[i].version = names.length ? 1 : 2;
        }
    }
}

/* A mount shows the hierarchy from `top` down. In a container, that is often the caller's own
 * group. A later mount replaces an earlier one, since it may hide it. */
static void place_group(group *in, const char *top, const char *mount) {
    size_t length = strlen(top);
    if (strncmp(in->path, top, length) || (in->path[length] && in->path[length] != '/')) return;
    const char *below = in->path + length;
    if (sq_list_has(sq_span_of(below), '/', "..")) return; /* outside this cgroup namespace */
    if (strlen(mount) + strlen(below) >= sizeof in->folder) return;
    sq_write(&(sq_writer){in->folder, sizeof in->folder, 0}, "%s%s", mount, below);
    in->mount_length = strlen(mount);
}

/* "ID PARENT DEVICE TOP MOUNT OPTIONS [TAG...] - TYPE SOURCE SUPER_OPTIONS" */
static void read_mount(sq_span line, group groups[CONTROLLER_COUNT]) {
    for (int i = 0; i < 3; i++) sq_span_take(&line, ' ');
    sq_span top_field = sq_span_take(&line, ' '), mount_field = sq_span_take(&line, ' ');
    while (line.length && !sq_span_is(sq_span_take(&line, ' '), "-")) continue;
    sq_span type = sq_span_take(&line, ' ');
    sq_span_take(&line, ' ');
    int version = sq_span_is(type, "cgroup") ? 1 : sq_span_is(type, "cgroup2") ? 2 : 0;
    char top[MAX_GROUP_PATH], mount[MAX_GROUP_PATH];
    if (!version || !copy_escaped_path(top, top_field) || !copy_escaped_path(mount, mount_field))
        return;
    for (int i = 0; i < CONTROLLER_COUNT; i++)
        if (groups[i].version == version &&
            (version == 2 || sq_list_has(line, ',', controller_names[i])))
            place_group(&groups[i], top, mount);
}

/* Returns whether the group really is where systemd and container runtimes mount it. */
static bool try_usual_place(sq_files *files, group *in, const char *name) {
    char mount[32];
    sq_write(&(sq_writer){mount, sizeof mount, 0}, "/sys/fs/cgroup%s%s",
             in->version == 1 ? "/" : "", in->version == 1 ? name : "");
    place_group(in, "", mount);
    sq_files_open(files, "%s/cgroup.procs", in->folder);
    return in->folder[0] && files->descriptor >= 0;
}

/* The list of mounts is the slowest file that the probe can read, so it is the last resort. */
static void find_folders(sq_files *files, group groups[CONTROLLER_COUNT]) {
    bool found = true;
    for (int i = 0; i < CONTROLLER_COUNT; i++)
        if (groups[i].version) found &= try_usual_place(files, &groups[i], controller_names[i]);
    sq_files_close(files);
    if (found) return;
    sq_span line;
    sq_files_open(files, "/proc/self/mountinfo");
    while (sq_files_line(files, &line)) read_mount(line, groups);
}

static int64_t read_quota(sq_files *files, const group *in) {
    int64_t quota, period;
    if (in->version == 2) {
        sq_span line = sq_files_first(files, "%s/cpu.max", in->folder); /* "max 100000" if none */
        quota = sq_parse_amount(sq_span_take(&line, ' '));
        period = line.length ? sq_parse_amount(line) : 100000;
    } else {
        quota = sq_parse_amount(sq_files_first(files, "%s/cpu.cfs_quota_us", in->folder));
        if (quota < 0) return SEQTUNE_UNKNOWN;
        period = sq_parse_amount(sq_files_first(files, "%s/cpu.cfs_period_us", in->folder));
    }
    if (quota < 0 || period < 0) return SEQTUNE_UNKNOWN;
    return quota < period ? 1 : quota / period;
}

/* Returns whether the parent can tighten the limit: an effective cpuset allows for it already. */
static bool read_limit(sq_files *files, controller which, const group *in,
                       sq_cgroup_limits *limits) {
    bool v2 = in->version == 2;
    if (which == CPU) {
        limits->cpus = sq_least_known(limits->cpus, read_quota(files, in));
    } else if (which == MEMORY) {
        sq_span line =
            sq_files_first(files, "%s/memory.%s", in->folder, v2 ? "max" : "limit_in_bytes");
        limits->bytes = sq_least_known(limits->bytes, sq_parse_amount(line));
    } else {
        sq_span line = sq_files_first(files, "%s/cpuset.%s", in->folder,
                                      v2 ? "cpus.effective" : "effective_cpus");
        if (!line.length && !v2) line = sq_files_first(files, "%s/cpuset.cpus", in->folder);
        return !sq_cpus_parse(line, &limits->cpuset);
    }
    return true;
}

static bool go_to_parent(group *in) {
    char *slash = strrchr(in->folder + in->mount_length, '/');
    if (slash) *slash = '\0';
    return slash != NULL;
}

void sq_cgroup_read(sq_files *files, sq_cgroup_limits *limits) {
    limits->cpus = limits->bytes = SEQTUNE_UNKNOWN;
    memset(&limits->cpuset, 0xFF, sizeof limits->cpuset);
    group groups[CONTROLLER_COUNT] = {0};
    read_membership(files, groups);
    find_folders(files, groups);
    for (controller which = CPU; which < CONTROLLER_COUNT; which++) {
        group *in = &groups[which];
        if (!in->folder[0]) continue;
        while (read_limit(files, which, in, limits) && go_to_parent(in)) continue;
    }
}
