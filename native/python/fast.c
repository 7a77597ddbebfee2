/* runtime_plugin._fast: the base classes of Tuner and Autotuner, and the module itself.
 *
 * An empty call through cffi costs more than a whole decision, so `decide`, a settled `choose`
 * and the reading of an answer are CPython code. Whatever is rare, every error included, is left to
 * the subclasses.
 *
 * This uses only Python 3.11's limited API. It needs no GIL, because each field here is written
 * only once. */
#include "answer.h" /* first, for Python.h */

#include <math.h>
#include <string.h>

#include "autotuner/recall.h"

/* Set once by `set_up`. */
static __typeof__(seqtune_tuner_decide) *decide;
static __typeof__(sq_autotuner_recall) *recall, *peek;

typedef struct {
    PyObject_HEAD const seqtune_autotuner *handle;
    TunerBase *tuner;
} AutotunerBase;

static PyTypeObject *tuner_base;

static int refuse_second_init(void) {
    PyErr_SetString(PyExc_TypeError, "this object is initialised already");
    return -1;
}

/* ---- seqtune.frozen ---- */

static atomic_long open_freezes, ended_freezes;

/* 0 outside a freeze. Blocks that nest or overlap are one freeze. */
static long current_freeze(void) { return open_freezes ? ended_freezes + 1 : 0; }

static PyObject *freeze(PyObject *Py_UNUSED(module), PyObject *change) {
    long step = PyLong_AsLong(change);
    if (PyErr_Occurred()) return NULL;
    if (!(open_freezes += step)) ended_freezes++;
    return Py_NewRef(Py_None);
}

static PyObject *freeze_number(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(current_freeze());
}

/* ---- Tuner ---- */

static int tuner_init(TunerBase *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    unsigned long long address;
    PyObject *layout, *names;
    if (!PyArg_ParseTuple(arguments, "KO!O!", &address, &PyTuple_Type, &layout, &PyTuple_Type,
                          &names))
        return -1;
    if (self->handle) return refuse_second_init();
    self->layout = Py_NewRef(layout), self->size_names = Py_NewRef(names);
    self->size_count = (int)Py_MIN(PyTuple_Size(names), SEQTUNE_MAX_SIZES);
    for (int at = 0; at < self->size_count; at++) self->size_name[at] = PyTuple_GetItem(names, at);
    self->handle = (const seqtune_tuner *)(uintptr_t)address;
    return 0;
}

static void tuner_dealloc(TunerBase *self) {
    Py_XDECREF(self->layout);
    Py_XDECREF(self->size_names);
    for (int at = 0; at < KEPT_ANSWERS; at++) forget_answer(self->kept[at]);
    free_instance(self);
}

static bool take_sizes(TunerBase *self, PyObject *keywords, PyObject *const *values,
                       int64_t *sizes) {
    Py_ssize_t count = self->size_count;
    if (count != (keywords ? Py_SIZE(keywords) : 0)) return false;
    for (Py_ssize_t given = 0; given < count; given++) {
        PyObject *keyword = PyTuple_GetItem(keywords, given);
        Py_ssize_t at = given;
        if (keyword != self->size_name[at]) at = PySequence_Index(self->size_names, keyword);
        if (at < 0 || PyBool_Check(values[given])) return false;
        sizes[at] = PyLong_AsLongLong(values[given]);
        if (sizes[at] < 1) return false;
    }
    return true;
}

/* Hands a call that the fast path could not answer to the subclass. */
static PyObject *slowly(void *self, const char *name, PyObject *const *values,
                        Py_ssize_t positional, PyObject *keywords) {
    PyErr_Clear();
    PyObject *method = PyObject_GetAttrString(self, name), *result = NULL;
    PyObject *in_order = method ? PyTuple_New(positional) : NULL;
    PyObject *by_name = in_order ? PyDict_New() : NULL;
    for (Py_ssize_t at = 0; by_name && at < positional; at++)
        PyTuple_SetItem(in_order, at, Py_NewRef(values[at]));
    for (Py_ssize_t at = 0; by_name && keywords && at < Py_SIZE(keywords); at++)
        if (PyDict_SetItem(by_name, PyTuple_GetItem(keywords, at), values[positional + at]))
            Py_CLEAR(by_name);
    if (by_name) result = PyObject_Call(method, in_order, by_name);
    Py_XDECREF(by_name);
    Py_XDECREF(in_order);
    Py_XDECREF(method);
    return result;
}

static PyObject *tuner_decide(TunerBase *self, PyObject *const *values, Py_ssize_t positional,
                              PyObject *keywords) {
    if (positional || !self->handle)
        return PyErr_Format(PyExc_TypeError, "decide takes sizes by name, such as decide(n=4096)");
    int count = self->size_count;
    int64_t sizes[SEQTUNE_MAX_SIZES];
    seqtune_decision decision;
    decision.size = sizeof decision;
    if (take_sizes(self, keywords, values, sizes) &&
        decide(self->handle, sizes, (size_t)count, &decision, NULL) == SEQTUNE_OK)
        return decision_new(&decision, self->layout, (PyObject *)self, sizes, count);
    return slowly(self, "_decide_slowly", values, 0, keywords);
}

static PyMethodDef tuner_methods[] = {
    {"decide", (PyCFunction)(void (*)(void))tuner_decide, METH_FASTCALL | METH_KEYWORDS,
     "decide($self, /, **sizes)\n--\n\nThe legal decision that the model expects to be fastest."},
    {0},
};

/* ---- Autotuner ---- */

static int autotuner_init(AutotunerBase *self, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    unsigned long long address;
    PyObject *tuner;
    if (!PyArg_ParseTuple(arguments, "KO!", &address, tuner_base, &tuner)) return -1;
    if (self->handle) return refuse_second_init();
    self->tuner = (TunerBase *)Py_NewRef(tuner);
    self->handle = (const seqtune_autotuner *)(uintptr_t)address;
    return 0;
}

static void autotuner_dealloc(AutotunerBase *self) {
    Py_XDECREF((PyObject *)self->tuner);
    free_instance(self);
}

static int autotuner_traverse(AutotunerBase *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->tuner);
    return 0;
}

/* `ask` is `recall` or `peek`, for sizes by name. */
static int recall_named(__typeof__(recall) ask, AutotunerBase *self, PyObject *keywords,
                        PyObject *const *values, int64_t *sizes, seqtune_decision *decision) {
    decision->size = sizeof *decision;
    if (!self->handle || !take_sizes(self->tuner, keywords, values, sizes)) return 0;
    return ask(self->handle, sizes, (size_t)self->tuner->size_count, decision);
}

static PyObject *autotuner_choose(AutotunerBase *self, PyObject *const *values,
                                  Py_ssize_t positional, PyObject *keywords) {
    if (positional)
        return PyErr_Format(PyExc_TypeError, "choose takes sizes by name, such as choose(n=4096)");
    if (open_freezes) return slowly(self, "best", values, 0, keywords);
    int64_t sizes[SEQTUNE_MAX_SIZES];
    seqtune_decision decision;
    if (!recall_named(recall, self, keywords, values, sizes, &decision))
        return slowly(self, "_choose_slowly", values, 0, keywords);
    return decision_new(&decision, self->tuner->layout, (PyObject *)self->tuner, sizes,
                        self->tuner->size_count);
}

static PyObject *autotuner_choose_in_order(AutotunerBase *self, PyObject *const *values,
                                           Py_ssize_t count) {
    if (!self->handle || count != self->tuner->size_count)
        return PyErr_Format(PyExc_TypeError, "_choose takes each of the kernel's sizes");
    return autotuner_choose(self, values, 0, count ? self->tuner->size_names : NULL);
}

/* Most programs go on recording after a case has settled. That costs no more than choose. */
static bool is_needless(AutotunerBase *self, PyObject *const *values, PyObject *keywords) {
    int64_t sizes[SEQTUNE_MAX_SIZES];
    seqtune_decision answer;
    if (!PyObject_TypeCheck(values[0], decision_base) || !PyFloat_Check(values[1]) ||
        recall_named(peek, self, keywords, values + 2, sizes, &answer) != SQ_COMPLETE)
        return false;
    double seconds = PyFloat_AsDouble(values[1]);
    DecisionBase *given = (DecisionBase *)values[0];
    PyObject *settled = decision_new(&answer, self->tuner->layout, Py_None, sizes, 0);
    bool same = settled && given->layout == self->tuner->layout &&
                same_values(given, (DecisionBase *)settled);
    Py_XDECREF(settled);
    return same && seconds > 0 && isfinite(seconds);
}

static PyObject *autotuner_record(AutotunerBase *self, PyObject *const *values,
                                  Py_ssize_t positional, PyObject *keywords) {
    if (positional == 2 && is_needless(self, values, keywords)) return Py_NewRef(Py_None);
    return slowly(self, "_record_slowly", values, positional, keywords);
}

static PyMethodDef autotuner_methods[] = {
    {"choose", (PyCFunction)(void (*)(void))autotuner_choose, METH_FASTCALL | METH_KEYWORDS,
     "choose($self, /, **sizes)\n--\n\nWhat to run now: a trial, or the settled answer."},
    {"_choose", (PyCFunction)(void (*)(void))autotuner_choose_in_order, METH_FASTCALL, NULL},
    {"record", (PyCFunction)(void (*)(void))autotuner_record, METH_FASTCALL | METH_KEYWORDS,
     "record($self, decision, seconds, /, **sizes)\n--\n\nA run's time, or None if it failed."},
    {0},
};

/* ---- The decorator's settled calls ---- */

static bool passes_a_tunable(PyObject *kwargs, PyObject *names) {
    PyObject *name;
    for (Py_ssize_t at = 0; PyDict_Next(kwargs, &at, &name, NULL);)
        if (PySet_Contains(names, name)) return true;
    return false;
}

/* (*described.keys(), *described.values()) */
static PyObject *key_of(PyObject *described) {
    if (!described || !PyDict_Check(described)) return NULL;
    Py_ssize_t count = PyDict_Size(described), place = 0;
    PyObject *key = PyTuple_New(2 * count), *name, *value;
    for (Py_ssize_t at = 0; key && at < count && PyDict_Next(described, &place, &name, &value);
         at++) {
        PyTuple_SetItem(key, at, Py_NewRef(name));
        PyTuple_SetItem(key, count + at, Py_NewRef(value));
    }
    return key;
}

/* Whether the Autotuner still gives this answer. Asking counts the call toward its re-checks. */
static bool still_holds(PyObject *kept) {
    PyObject *freeze = PyTuple_GetItem(kept, 3);
    if (!PyLong_CheckExact(freeze)) {
        PyObject *holds = PyObject_CallNoArgs(freeze);
        bool is_true = holds == Py_True;
        Py_XDECREF(holds);
        return is_true;
    }
    long now = current_freeze();
    if (now) return PyLong_AsLong(freeze) == now;
    const AutotunerBase *autotuner = (AutotunerBase *)PyTuple_GetItem(kept, 1);
    const DecisionBase *given = (DecisionBase *)PyTuple_GetItem(kept, 2);
    seqtune_decision answer;
    answer.size = sizeof answer;
    size_t count = (size_t)given->size_count,
           bytes = (size_t)given->tunable_count * sizeof(int64_t);
    /* A call must count once, here or in `choose`, or ranks that agree would drift apart. */
    return peek(autotuner->handle, given->values, count, &answer) &&
           !memcmp(answer.tunables, given->values + count, bytes) &&
           recall(autotuner->handle, given->values, count, &answer);
}

/* _fast.pyi describes the arguments. They are not checked: only the decorator calls this. */
static PyObject *kept_keywords(PyObject *Py_UNUSED(module), PyObject *const *values,
                               Py_ssize_t Py_UNUSED(count)) {
    PyObject *table = values[0], *args = values[1],
             *kwargs = PyDict_Size(values[2]) ? values[2] : NULL;
    PyObject *answers = PyTuple_GetItem(table, 0), *describe = PyTuple_GetItem(table, 1);
    if (Py_SIZE(args) > PyLong_AsSsize_t(PyTuple_GetItem(table, 3)) ||
        (kwargs && passes_a_tunable(kwargs, PyTuple_GetItem(table, 2))))
        return Py_NewRef(Py_None);
    PyObject *described = PyObject_Call(describe, args, kwargs), *key = key_of(described);
    PyObject *kept = key ? PyObject_GetItem(answers, key) : NULL;
    Py_XDECREF(key);
    Py_XDECREF(described);
    if (!kept && PyErr_Occurred()) {
        if (!PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
        PyErr_Clear();
    }
    PyObject *keywords = Py_NewRef(kept && still_holds(kept) ? PyTuple_GetItem(kept, 0) : Py_None);
    Py_XDECREF(kept);
    if (keywords == Py_None && PyErr_Occurred()) Py_CLEAR(keywords);
    return keywords;
}

/* ---- The module ---- */

static PyObject *set_up(PyObject *Py_UNUSED(module), PyObject *arguments) {
    unsigned long long address, recall_address, peek_address;
    if (!PyArg_ParseTuple(arguments, "KKKO!O!O!", &address, &recall_address, &peek_address,
                          &PyType_Type, &decision_type, &PyType_Type, &level_type, &PyTuple_Type,
                          &basis_names))
        return NULL;
    decide = (__typeof__(decide))(uintptr_t)address;
    recall = (__typeof__(recall))(uintptr_t)recall_address;
    peek = (__typeof__(peek))(uintptr_t)peek_address;
    Py_INCREF(arguments); /* keeps all three for good */
    return Py_NewRef(Py_None);
}

static PyObject *wrap(PyObject *Py_UNUSED(module), PyObject *arguments) {
    unsigned long long address;
    PyObject *layout, *tuner;
    const char *given;
    Py_ssize_t bytes;
    int trial = 0;
    if (!PyArg_ParseTuple(arguments, "KO!Oy#|p", &address, &PyTuple_Type, &layout, &tuner, &given,
                          &bytes, &trial))
        return NULL;
    int64_t sizes[SEQTUNE_MAX_SIZES];
    bytes = Py_MIN(bytes, (Py_ssize_t)sizeof sizes);
    memcpy(sizes, given, (size_t)bytes);
    PyObject *decision = decision_new((const seqtune_decision *)(uintptr_t)address, layout, tuner,
                                      sizes, (int)(bytes / (Py_ssize_t)sizeof *sizes));
    if (decision) ((DecisionBase *)decision)->trial = trial;
    return decision;
}

static PyType_Slot tuner_slots[] = {{Py_tp_new, PyType_GenericNew},
                                    {Py_tp_init, tuner_init},
                                    {Py_tp_dealloc, tuner_dealloc},
                                    {Py_tp_methods, tuner_methods},
                                    {0}};
static PyType_Slot autotuner_slots[] = {
    {Py_tp_new, PyType_GenericNew},     {Py_tp_init, autotuner_init},
    {Py_tp_dealloc, autotuner_dealloc}, {Py_tp_traverse, autotuner_traverse},
    {Py_tp_methods, autotuner_methods}, {0}};

#define BASE_CLASS(type, item_size, flags, slots)                                                  \
    &(PyType_Spec) {                                                                               \
        "runtime_plugin._fast." #type, sizeof(type), item_size,                                    \
            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE | flags, slots     \
    }
#define MADE_HERE Py_TPFLAGS_DISALLOW_INSTANTIATION

/* The class is kept for good. */
static PyTypeObject *add_class(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && !PyModule_AddType(module, type) ? type : NULL;
}

static bool add_classes(PyObject *module) {
    return (tuner_base = add_class(module, BASE_CLASS(TunerBase, 0, 0, tuner_slots))) &&
           add_class(module, BASE_CLASS(AutotunerBase, 0, 0, autotuner_slots)) &&
           add_class(module, BASE_CLASS(LevelBase, 0, MADE_HERE, level_slots)) &&
           (decision_base = add_class(
                module, BASE_CLASS(DecisionBase, sizeof(int64_t), MADE_HERE, decision_slots)));
}

PyMODINIT_FUNC PyInit__fast(void) {
    static PyMethodDef functions[] = {
        {"set_up", set_up, METH_VARARGS, NULL},
        {"wrap", wrap, METH_VARARGS, NULL},
        {"freeze", freeze, METH_O, NULL},
        {"freeze_number", freeze_number, METH_NOARGS, NULL},
        {"kept_keywords", (PyCFunction)(void (*)(void))kept_keywords, METH_FASTCALL, NULL},
        {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_fast", .m_size = -1,
                                     .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && !add_classes(module)) Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
