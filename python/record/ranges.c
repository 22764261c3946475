/* kerntrace.range and kerntrace.mark. A range ends by its id, since tasks that share a thread do
 * not nest. */
#include "record/parts.h"

#include <pthread.h>

#include <kerntrace/annotate.h>

/* One `with` that has not ended. Its holder tells it from others that use the same object. */
struct entry {
    kt_range_id id;
    const void *holder;
    pthread_t thread;
};

struct label {
    PyObject *name;        /* bytes */
    PyObject *domain_name; /* str or None */
    kt_domain domain;
};

struct range {
    PyObject head;
    struct label label;
    struct entry *entries; /* `first`, until there are two */
    size_t count, capacity;
    struct entry first;
};

static PyObject *contextlib_globals;

/* The label's `name` is a new reference, and its `domain_name` a borrowed one. */
static bool parse(PyObject *arguments, PyObject *keywords, const char *format, struct label *label)
{
    static char *names[] = {"name", "domain", NULL};
    PyObject *name;
    *label = (struct label){.domain_name = Py_None};
    if (!keywords && PyTuple_Size(arguments) == 1)
        name = PyTuple_GetItem(arguments, 0);
    else if (!PyArg_ParseTupleAndKeywords(arguments, keywords, format, names, &name,
                                          &label->domain_name))
        return false;
    if (label->domain_name != Py_None) {
        PyObject *text = encode(label->domain_name, "domain");
        if (!text)
            return false;
        label->domain = kt_domain_create(PyBytes_AsString(text));
        Py_DECREF(text);
    }
    label->name = encode(name, "name");
    return label->name != NULL;
}

static PyObject *range_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    struct label label;
    if (!parse(arguments, keywords, "O|O:range", &label))
        return NULL;
    struct range *range = (struct range *)PyType_GenericAlloc(type, 0);
    if (!range) {
        Py_DECREF(label.name);
        return NULL;
    }
    Py_INCREF(label.domain_name);
    range->label = label;
    range->entries = &range->first;
    range->capacity = 1;
    return &range->head;
}

static void range_dealloc(PyObject *self)
{
    struct range *range = (struct range *)self;
    if (range->entries != &range->first)
        PyMem_Free(range->entries);
    Py_DECREF(range->label.name);
    Py_DECREF(range->label.domain_name);
    free_instance(self);
}

static bool grow(struct range *range)
{
    struct entry *entries = PyMem_Malloc(2 * range->capacity * sizeof *entries);
    if (!entries)
        return false;
    memcpy(entries, range->entries, range->count * sizeof *entries);
    if (range->entries != &range->first)
        PyMem_Free(range->entries);
    range->entries = entries;
    range->capacity *= 2;
    return true;
}

/* The calling frame or, since an ExitStack enters and leaves from different ones, that stack. Its
 * callbacks stand for it, because `pop_all` hands them on. */
static const void *find_holder(void)
{
    if (PyEval_GetGlobals() != contextlib_globals)
        return PyEval_GetFrame();
    PyObject *locals = PyEval_GetLocals();
    PyObject *stack = locals ? PyDict_GetItemString(locals, "self") : NULL;
    PyObject *callbacks = stack ? PyObject_GetAttrString(stack, "_exit_callbacks") : NULL;
    const void *holder = callbacks ? callbacks : stack;
    Py_XDECREF(callbacks);
    PyErr_Clear();
    return holder ? holder : PyEval_GetFrame();
}

static PyObject *range_enter(PyObject *self, PyObject *unused)
{
    struct range *range = (struct range *)self;
    /* First, since making the frame's object may collect garbage, and so let other threads run. */
    const void *holder = find_holder();
    if (range->count == range->capacity && !grow(range))
        return PyErr_NoMemory();
    kt_range_id id = kt_range_start(range->label.domain, PyBytes_AsString(range->label.name));
    range->entries[range->count++] = (struct entry){id, holder, pthread_self()};
    Py_INCREF(self);
    return self;
}

/* The latest entry of the holder. A wrapper of the program's own leaves from another frame than it
 * entered from: it gets the thread's latest, or else the latest of all. */
static size_t find_entry(const struct range *range, const void *holder)
{
    for (size_t i = range->count; i--;)
        if (range->entries[i].holder == holder)
            return i;
    for (size_t i = range->count; i--;)
        if (pthread_equal(range->entries[i].thread, pthread_self()))
            return i;
    return range->count - 1;
}

static PyObject *range_exit(PyObject *self, PyObject *arguments)
{
    struct range *range = (struct range *)self;
    const void *holder = range->count > 1 ? find_holder() : NULL;
    if (!range->count)
        return fail(KT_ERROR_STATE, "the range is not open");
    size_t index = range->count > 1 ? find_entry(range, holder) : 0;
    struct entry *entry = &range->entries[index];
    kt_range_end(entry->id);
    if (index < --range->count)
        memmove(entry, entry + 1, (range->count - index) * sizeof *entry);
    return new_none();
}

/* So that a decorated function can be sent to a worker, and a model that holds one copied. */
static PyObject *range_reduce(PyObject *self, PyObject *unused)
{
    const struct label *label = &((struct range *)self)->label;
    return Py_BuildValue("O(sO)", Py_TYPE(self), PyBytes_AsString(label->name), label->domain_name);
}

static PyObject *range_call(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"", NULL};
    PyObject *function;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O:range", names, &function))
        return NULL;
    PyObject *module = PyImport_ImportModule("kerntrace._decorate");
    if (!module)
        return NULL;
    PyObject *wrapper = PyObject_CallMethod(module, "decorate", "OO", self, function);
    Py_DECREF(module);
    return wrapper;
}

static PyObject *mark(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    struct label label;
    if (!parse(arguments, keywords, "O|O:mark", &label))
        return NULL;
    kt_mark(label.domain, PyBytes_AsString(label.name));
    Py_DECREF(label.name);
    return new_none();
}

bool add_ranges(PyObject *module)
{
    static PyMethodDef methods[] = {
        {"__enter__", range_enter, METH_NOARGS, NULL},
        {"__exit__", range_exit, METH_VARARGS, NULL},
        {"__reduce__", range_reduce, METH_NOARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc, "range(name, domain=None)\n--\n\n"
                    "A named stretch of the program: a context manager, and a decorator."},
        {Py_tp_new, range_new},
        {Py_tp_dealloc, range_dealloc},
        {Py_tp_call, range_call},
        {Py_tp_methods, methods},
        {0},
    };
    static PyType_Spec spec = {"kerntrace.range", sizeof(struct range), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    static PyMethodDef functions[] = {
        {"mark", (PyCFunction)(void (*)(void))mark, METH_VARARGS | METH_KEYWORDS,
         "mark(name, domain=None)\n--\n\nRecords an instant."},
        {0},
    };
    /* The reference is kept for good. */
    PyObject *contextlib = PyImport_ImportModule("contextlib");
    contextlib_globals = contextlib ? PyModule_GetDict(contextlib) : NULL;
    return contextlib_globals && add_type(module, &spec) &&
           PyModule_AddFunctions(module, functions) == 0;
}
