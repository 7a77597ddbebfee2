/* The base classes of Decision and Level: an answer, as Python reads it.
 *
 * A layout is the tuple (tunable names, loop names, labels), where labels holds, for each tunable,
 * None or the values that its numbers stand for. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "seqtune.h"

/* A flat kernel has few answers, and copying a dict takes a third of the time of filling one. */
#define KEPT_ANSWERS 64
typedef struct {
    PyObject *tunables;
    int64_t values[];
} kept_answer;

typedef struct {
    PyObject_HEAD const seqtune_tuner *handle;
    PyObject *layout, *size_names;
    int size_count;
    PyObject *size_name[SEQTUNE_MAX_SIZES]; /* borrowed from size_names */
    kept_answer *_Atomic kept[KEPT_ANSWERS];
} TunerBase;

typedef struct {
    PyObject_VAR_HEAD PyObject *layout;
    PyObject *tuner; /* that gave it, or None */
    int basis, tunable_count, step_count, size_count;
    bool trial;
    int64_t values[]; /* the sizes, then a flat kernel's tunables or a tree kernel's steps */
} DecisionBase;

typedef struct {
    PyObject_HEAD DecisionBase *decision;
    int index;
} LevelBase;

/* Set once, as the module starts. The first two are the subclasses, of which answers are made. */
extern PyTypeObject *decision_type, *level_type, *decision_base;
extern PyObject *basis_names;

extern PyType_Slot decision_slots[], level_slots[];

PyObject *decision_new(const seqtune_decision *from, PyObject *layout, PyObject *tuner,
                       const int64_t *sizes, int size_count);

void forget_answer(kept_answer *kept); /* which may be NULL */

/* For two decisions with one layout. */
bool same_values(DecisionBase *a, DecisionBase *b);

/* Every instance owns a reference to its class. */
static inline void free_instance(void *self) {
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}
