#include "answer.h"

#include <stdlib.h>
#include <string.h>

enum { TUNABLE_NAMES, LOOP_NAMES, LABELS };
enum { PIPELINE, FOOTPRINT, BLOCKS }; /* a step's values; its ways follow its blocks */

PyTypeObject *decision_type, *level_type, *decision_base;
PyObject *basis_names;

static int64_t *step_of(DecisionBase *self, int index) {
    return self->values + self->size_count + index * (BLOCKS + 2 * self->tunable_count);
}

static PyObject *value_of(DecisionBase *self, int tunable, int64_t number) {
    if (self->step_count) return PyLong_FromLongLong(number); /* a tree kernel has no labels */
    PyObject *labels = PyTuple_GetItem(PyTuple_GetItem(self->layout, LABELS), tunable);
    if (labels == Py_None) return PyLong_FromLongLong(number);
    return Py_XNewRef(PyTuple_GetItem(labels, number));
}

static PyObject *named(DecisionBase *self, int which, const int64_t *numbers) {
    PyObject *names = PyTuple_GetItem(self->layout, which), *result = PyDict_New();
    for (int at = 0; result && at < self->tunable_count; at++) {
        PyObject *value = value_of(self, at, numbers[at]);
        if (!value || PyDict_SetItem(result, PyTuple_GetItem(names, at), value)) Py_CLEAR(result);
        Py_XDECREF(value);
    }
    return result;
}

/* ---- Level ---- */

static void level_dealloc(LevelBase *self) {
    Py_DECREF((PyObject *)self->decision);
    free_instance(self);
}

static int level_traverse(LevelBase *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->decision);
    return 0;
}

static PyObject *level_number(LevelBase *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(self->decision->step_count - self->index);
}

static PyObject *level_value(LevelBase *self, void *at) {
    return PyLong_FromLongLong(step_of(self->decision, self->index)[(intptr_t)at]);
}

static PyObject *level_named(LevelBase *self, void *which) {
    int skipped = (intptr_t)which == LOOP_NAMES ? self->decision->tunable_count : 0;
    return named(self->decision, (int)(intptr_t)which,
                 step_of(self->decision, self->index) + BLOCKS + skipped);
}

static PyObject *level_origin(LevelBase *self, void *Py_UNUSED(closure)) {
    return Py_BuildValue("Oi", self->decision, self->index);
}

static PyGetSetDef level_fields[] = {
    {"level", (getter)level_number, NULL, "Sequoia's number: the leaf is 0.", NULL},
    {"tunables", (getter)level_named, NULL, "Block sizes, by name.", (void *)TUNABLE_NAMES},
    {"ways", (getter)level_named, NULL, "Children used, by loop.", (void *)LOOP_NAMES},
    {"pipeline", (getter)level_value, NULL, "Buffers: 1 or 2.", (void *)PIPELINE},
    {"footprint_bytes", (getter)level_value, NULL, "Held in a memory below.", (void *)FOOTPRINT},
    {"_origin", (getter)level_origin, NULL, NULL, NULL},
    {0},
};

/* ---- Decision ---- */

PyObject *decision_new(const seqtune_decision *from, PyObject *layout, PyObject *tuner,
                       const int64_t *sizes, int size_count) {
    int count = from->tunable_count;
    int values = from->step_count ? from->step_count * (BLOCKS + 2 * count) : count;
    DecisionBase *self = (DecisionBase *)PyType_GenericAlloc(decision_type, size_count + values);
    if (!self) return NULL;
    self->layout = Py_NewRef(layout), self->tuner = Py_NewRef(tuner);
    self->basis = from->basis, self->size_count = size_count;
    self->tunable_count = count, self->step_count = from->step_count;
    for (int at = 0; at < size_count; at++) self->values[at] = sizes[at];
    for (int at = 0; !from->step_count && at < count; at++)
        self->values[size_count + at] = from->tunables[at];
    for (int index = 0; index < from->step_count; index++) {
        const seqtune_step *step = &from->steps[index];
        int64_t *to = step_of(self, index);
        to[PIPELINE] = step->pipeline, to[FOOTPRINT] = step->footprint_bytes;
        for (int at = 0; at < count; at++)
            to[BLOCKS + at] = step->tunables[at], to[BLOCKS + count + at] = step->ways[at];
    }
    return (PyObject *)self;
}

static PyObject *decision_store(DecisionBase *self, PyObject *address) {
    seqtune_decision *to = PyLong_AsVoidPtr(address);
    if (!to) return NULL;
    size_t bytes = (size_t)self->tunable_count * sizeof(int64_t);
    to->basis = self->basis;
    to->tunable_count = self->tunable_count, to->step_count = self->step_count;
    if (!self->step_count) memcpy(to->tunables, step_of(self, 0), bytes);
    for (int index = 0; index < self->step_count; index++) {
        const int64_t *from = step_of(self, index);
        seqtune_step *step = &to->steps[index];
        step->level = self->step_count - index;
        step->pipeline = (int32_t)from[PIPELINE], step->footprint_bytes = from[FOOTPRINT];
        memcpy(step->tunables, from + BLOCKS, bytes);
        memcpy(step->ways, from + BLOCKS + self->tunable_count, bytes);
    }
    return Py_NewRef(Py_None);
}

static void decision_dealloc(DecisionBase *self) {
    Py_DECREF(self->layout);
    Py_DECREF(self->tuner);
    free_instance(self);
}

/* Python collects the subclasses, and calls this on their behalf. */
static int decision_traverse(DecisionBase *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->tuner);
    return 0;
}

static PyObject *decision_basis(DecisionBase *self, void *Py_UNUSED(closure)) {
    return Py_XNewRef(PyTuple_GetItem(basis_names, self->basis));
}

static PyObject *decision_trial(DecisionBase *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(self->trial);
}

void forget_answer(kept_answer *kept) {
    if (kept) Py_XDECREF(kept->tunables);
    free(kept);
}

/* NULL if its tuner has no room for it. */
static const kept_answer *kept_answer_of(DecisionBase *self) {
    enum { PLACES = 4 }; /* that one answer may have */
    const int64_t *values = step_of(self, 0);
    size_t bytes = (size_t)self->tunable_count * sizeof *values;
    uint64_t hash = 0;
    for (int at = 0; at < self->tunable_count; at++) hash = hash * 31 + (uint64_t)values[at];
    hash = hash * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    for (unsigned step = 0; step < PLACES; step++) {
        kept_answer *_Atomic *place =
            &((TunerBase *)self->tuner)->kept[(hash + step) % KEPT_ANSWERS];
        kept_answer *kept = *place, *made;
        if (kept && !memcmp(kept->values, values, bytes)) return kept;
        if (kept || !(made = malloc(sizeof *made + bytes))) continue;
        memcpy(made->values, values, bytes);
        made->tunables = named(self, TUNABLE_NAMES, values);
        if (made->tunables && atomic_compare_exchange_strong(place, &kept, made)) return made;
        forget_answer(made);
        PyErr_Clear();
    }
    return NULL;
}

static PyObject *decision_tunables(DecisionBase *self, void *Py_UNUSED(closure)) {
    if (self->step_count)
        return PyErr_Format(PyExc_AttributeError, "a tree kernel's tunables are in its `levels`");
    const kept_answer *kept = self->tuner == Py_None ? NULL : kept_answer_of(self);
    return kept ? PyDict_Copy(kept->tunables) : named(self, TUNABLE_NAMES, step_of(self, 0));
}

static PyObject *decision_levels(DecisionBase *self, void *Py_UNUSED(closure)) {
    PyObject *levels = PyTuple_New(self->step_count);
    for (int index = 0; levels && index < self->step_count; index++) {
        LevelBase *level = (LevelBase *)PyType_GenericAlloc(level_type, 0);
        if (level) {
            level->decision = (DecisionBase *)Py_NewRef((PyObject *)self), level->index = index;
            PyTuple_SetItem(levels, index, (PyObject *)level);
        } else {
            Py_CLEAR(levels);
        }
    }
    return levels;
}

static PyObject *decision_origin(DecisionBase *self, void *Py_UNUSED(closure)) {
    Py_ssize_t bytes = self->size_count * (Py_ssize_t)sizeof(int64_t);
    return Py_BuildValue("OOy#", self->layout, self->tuner, self->values, bytes);
}

static uint64_t mixed(PyObject *name, uint64_t value) {
    uint64_t bits = ((uint64_t)PyObject_Hash(name) + value) * UINT64_C(0x9E3779B97F4A7C15);
    return (bits ^ bits >> 29) * UINT64_C(0xBF58476D1CE4E5B9);
}

/* A sum over the names, so that their order in a JSON object does not matter. */
static Py_hash_t decision_hash(DecisionBase *self) {
    PyObject *tunables = PyTuple_GetItem(self->layout, TUNABLE_NAMES);
    PyObject *loops = PyTuple_GetItem(self->layout, LOOP_NAMES);
    int count = self->tunable_count;
    uint64_t sum = 0;
    for (int at = 0; !self->step_count && at < count; at++) {
        PyObject *value = value_of(self, at, step_of(self, 0)[at]);
        if (!value) return -1;
        sum += mixed(PyTuple_GetItem(tunables, at), (uint64_t)PyObject_Hash(value));
        Py_DECREF(value);
    }
    for (int index = 0; index < self->step_count; index++) {
        const uint64_t *step = (const uint64_t *)step_of(self, index);
        sum = sum * 1000003 + step[PIPELINE];
        for (int at = 0; at < count; at++)
            sum += mixed(PyTuple_GetItem(tunables, at), step[BLOCKS + at]) +
                   mixed(PyTuple_GetItem(loops, at), step[BLOCKS + count + at]);
    }
    return (Py_hash_t)((size_t)(sum ^ sum >> 32) >> 1);
}

bool same_values(DecisionBase *a, DecisionBase *b) {
    size_t bytes = (size_t)a->tunable_count * sizeof(int64_t);
    if (a->step_count != b->step_count) return false;
    for (int index = 0; index < a->step_count; index++) {
        const int64_t *x = step_of(a, index), *y = step_of(b, index);
        if (x[PIPELINE] != y[PIPELINE] || memcmp(x + BLOCKS, y + BLOCKS, 2 * bytes)) return false;
    }
    return a->step_count || !memcmp(step_of(a, 0), step_of(b, 0), bytes);
}

static PyObject *decision_compare(PyObject *a, PyObject *b, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !PyObject_TypeCheck(b, decision_base))
        return Py_NewRef(Py_NotImplemented);
    DecisionBase *x = (DecisionBase *)a, *y = (DecisionBase *)b;
    if (x->layout == y->layout) return PyBool_FromLong(same_values(x, y) == (operation == Py_EQ));
    PyObject *left = PyObject_CallMethod(a, "to_row", NULL);
    PyObject *right = left ? PyObject_CallMethod(b, "to_row", NULL) : NULL;
    PyObject *result = right ? PyObject_RichCompare(left, right, operation) : NULL;
    Py_XDECREF(left);
    Py_XDECREF(right);
    return result;
}

static PyGetSetDef decision_fields[] = {
    {"basis", (getter)decision_basis, NULL, "learned, extrapolated, fallback or estimated.", NULL},
    {"trial", (getter)decision_trial, NULL, "Whether an Autotuner wants this run timed.", NULL},
    {"tunables", (getter)decision_tunables, NULL, "A flat kernel's answer, by name.", NULL},
    {"levels", (getter)decision_levels, NULL, "A tree kernel's inner levels, root first.", NULL},
    {"_origin", (getter)decision_origin, NULL, NULL, NULL},
    {0},
};

static PyMethodDef decision_methods[] = {
    {"_store", (PyCFunction)decision_store, METH_O, NULL},
    {0},
};

PyType_Slot level_slots[] = {{Py_tp_dealloc, level_dealloc},
                             {Py_tp_traverse, level_traverse},
                             {Py_tp_getset, level_fields},
                             {0}};
PyType_Slot decision_slots[] = {{Py_tp_dealloc, decision_dealloc},
                                {Py_tp_traverse, decision_traverse},
                                {Py_tp_hash, decision_hash},
                                {Py_tp_richcompare, decision_compare},
                                {Py_tp_getset, decision_fields},
                                {Py_tp_methods, decision_methods},
                                {0}};
