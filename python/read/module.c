/* kerntrace._read, the module over libkerntrace-read. Readers and rows are capsules. Only one
 * thread at a time may use rows. */
#include "extension.h"

#include "read/arrow.h"

#define READER "kerntrace.reader"
#define ROWS "kerntrace.rows"
#define STREAM "arrow_array_stream"

enum {
    MOST_PER_FETCH = 1024
};

/* Readers */

static int to_reader(PyObject *capsule, void *out)
{
    return (*(kt_reader *)out = PyCapsule_GetPointer(capsule, READER)) != NULL;
}

static void release_reader(PyObject *capsule)
{
    kt_reader_close(PyCapsule_GetPointer(capsule, READER));
}

static PyObject *open_reader(PyObject *module, PyObject *arguments)
{
    const char *path;
    long long from_ns, to_ns;
    struct kt_reader_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "yLLzzzz:open", &path, &from_ns, &to_ns, &options.ranks,
                          &options.ranges, &options.domains, &options.exclude_domains))
        return NULL;
    options.from_ns = from_ns;
    options.to_ns = to_ns;
    kt_reader reader;
    kt_status status;
    UNLOCKED(status = kt_reader_open(path, &options, &reader));
    if (status == KT_ERROR_NOT_FOUND || status == KT_ERROR_FORMAT)
        return PyErr_Format(PyExc_FileNotFoundError, "%s", kt_reader_message());
    if (status != KT_OK)
        return fail(status, kt_reader_message());
    PyObject *capsule = PyCapsule_New(reader, READER, release_reader);
    if (!capsule)
        kt_reader_close(reader);
    return capsule;
}

static PyObject *report(PyObject *module, PyObject *arguments)
{
    kt_reader reader;
    const char *view, *format;
    if (!PyArg_ParseTuple(arguments, "O&zs:report", to_reader, &reader, &view, &format))
        return NULL;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return PyErr_NoMemory();
    kt_status status;
    UNLOCKED(status = kt_reader_report(reader, view, format, out));
    PyObject *result = fclose(out) != 0  ? PyErr_NoMemory()
                       : status != KT_OK ? fail(status, kt_reader_message())
                                         : decode(text);
    free(text);
    return result;
}

/* Appends a new reference, or NULL. A failure clears the list. */
static void append(PyObject **list, PyObject *item)
{
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *table_names(PyObject *module, PyObject *unused)
{
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && kt_reader_table_name(i); i++)
        append(&names, decode(kt_reader_table_name(i)));
    return names;
}

/* Rows */

static int to_rows(PyObject *capsule, void *out)
{
    return (*(struct rows **)out = PyCapsule_GetPointer(capsule, ROWS)) != NULL;
}

static void release_rows(PyObject *capsule)
{
    rows_free(PyCapsule_GetPointer(capsule, ROWS));
}

static PyObject *wrap_rows(struct rows *rows)
{
    if (!rows)
        return PyErr_SetFromErrno(PyExc_OSError);
    PyObject *capsule = PyCapsule_New(rows, ROWS, release_rows);
    if (!capsule)
        rows_free(rows);
    return capsule;
}

static PyObject *table(PyObject *module, PyObject *arguments)
{
    kt_reader reader;
    const char *name;
    long long process_id;
    if (!PyArg_ParseTuple(arguments, "O&sL:table", to_reader, &reader, &name, &process_id))
        return NULL;
    kt_cursor cursor;
    kt_status status;
    UNLOCKED(status = kt_reader_table(reader, name, process_id, &cursor));
    return status == KT_OK ? wrap_rows(rows_of_cursor(cursor)) : fail(status, kt_reader_message());
}

static PyObject *sql(PyObject *module, PyObject *arguments)
{
    kt_reader reader;
    const char *query;
    if (!PyArg_ParseTuple(arguments, "O&s:sql", to_reader, &reader, &query))
        return NULL;
    kt_cursor cursor;
    kt_status status;
    UNLOCKED(status = kt_reader_sql(reader, query, &cursor));
    return status == KT_OK ? wrap_rows(rows_of_cursor(cursor)) : fail(status, kt_reader_message());
}

static PyObject *replay(PyObject *module, PyObject *arguments)
{
    int file;
    Py_ssize_t width;
    if (!PyArg_ParseTuple(arguments, "in", &file, &width))
        return NULL;
    return wrap_rows(rows_of_spool(file, width));
}

/* The name and type of each column of a cursor. */
static PyObject *columns(PyObject *module, PyObject *capsule)
{
    struct rows *rows;
    const struct kt_cursor_column *found;
    size_t count;
    if (!to_rows(capsule, &rows))
        return NULL;
    kt_status status = kt_cursor_columns(rows->cursor, &found, &count);
    if (status != KT_OK)
        return fail(status, kt_reader_message());
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        append(&list, Py_BuildValue("NI", decode(found[i].name), found[i].type));
    return list;
}

static PyObject *spool(PyObject *module, PyObject *arguments)
{
    struct rows *rows;
    int file;
    if (!PyArg_ParseTuple(arguments, "O&i", to_rows, &rows, &file))
        return NULL;
    uint32_t *types = PyMem_Malloc(rows->width * sizeof *types);
    if (!types)
        return PyErr_NoMemory();
    kt_status status;
    UNLOCKED(status = rows_spool(rows, file, types));
    PyObject *list = status == KT_OK ? PyList_New(0) : fail(status, rows->message);
    for (size_t i = 0; list && i < rows->width; i++)
        append(&list, PyLong_FromUnsignedLong(types[i]));
    PyMem_Free(types);
    return list;
}

static PyObject *value_of(const struct kt_cell *cell)
{
    switch (cell->type) {
    case KT_CELL_INTEGER:
        return PyLong_FromLongLong(cell->as.integer);
    case KT_CELL_REAL:
        return PyFloat_FromDouble(cell->as.real);
    case KT_CELL_TEXT:
        return decode(cell->as.text);
    default:
        return new_none();
    }
}

static PyObject *tuple_of(const struct kt_cell *cells, size_t count)
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *value = value_of(&cells[i]);
        if (!value || PyTuple_SetItem(tuple, (Py_ssize_t)i, value) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* The next rows as tuples; none at the end. */
static PyObject *fetch(PyObject *module, PyObject *capsule)
{
    struct rows *rows;
    PyObject *list = to_rows(capsule, &rows) ? PyList_New(0) : NULL;
    for (int i = 0; list && i < MOST_PER_FETCH; i++) {
        const struct kt_cell *cells;
        kt_status status = rows_next(rows, &cells);
        if (status != KT_OK) {
            Py_DECREF(list);
            return fail(status, rows->message);
        }
        if (!cells)
            break;
        append(&list, tuple_of(cells, rows->width));
    }
    return list;
}

/* Arrow */

static void release_stream(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM);
    if (stream->release)
        stream->release(stream);
    free(stream);
}

static bool parse_fields(PyObject *list, size_t count, size_t width, struct field *fields)
{
    for (size_t i = 0; i < count; i++) {
        struct field *field = &fields[i];
        Py_ssize_t index;
        if (!PyArg_ParseTuple(PyList_GetItem(list, (Py_ssize_t)i), "snI", &field->name, &index,
                              &field->type))
            return false;
        field->index = index;
        if (field->index >= width || field->type == KT_CELL_NULL || field->type > KT_CELL_TEXT)
            return fail(KT_ERROR_INVALID, "a field has no such place or type") != NULL;
    }
    return true;
}

/* Takes the rows out of their capsule. Each field is a tuple of name, index and type. */
static PyObject *stream(PyObject *module, PyObject *arguments)
{
    PyObject *source, *list;
    struct rows *rows;
    if (!PyArg_ParseTuple(arguments, "OO!", &source, &PyList_Type, &list) ||
        !to_rows(source, &rows))
        return NULL;
    struct ArrowArrayStream *out = calloc(1, sizeof *out);
    PyObject *capsule = out ? PyCapsule_New(out, STREAM, release_stream) : PyErr_NoMemory();
    if (!capsule) {
        free(out);
        return NULL;
    }
    size_t count = PyList_Size(list);
    struct field *fields = PyMem_Malloc(count * sizeof *fields);
    if (fields && parse_fields(list, count, rows->width, fields) &&
        stream_open(out, rows, fields, count)) {
        PyCapsule_SetDestructor(source, NULL);
        PyCapsule_SetName(source, NULL);
    } else {
        Py_CLEAR(capsule);
    }
    PyMem_Free(fields);
    return capsule || PyErr_Occurred() ? capsule : PyErr_NoMemory();
}

PyMODINIT_FUNC PyInit__read(void)
{
    static PyMethodDef functions[] = {
        {"open", open_reader, METH_VARARGS, NULL},
        {"report", report, METH_VARARGS, NULL},
        {"table_names", table_names, METH_NOARGS, NULL},
        {"table", table, METH_VARARGS, NULL},
        {"sql", sql, METH_VARARGS, NULL},
        {"replay", replay, METH_VARARGS, NULL},
        {"columns", columns, METH_O, NULL},
        {"spool", spool, METH_VARARGS, NULL},
        {"fetch", fetch, METH_O, NULL},
        {"stream", stream, METH_VARARGS, NULL},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kerntrace._read", NULL, -1, functions};
    return PyModule_Create(&definition);
}
