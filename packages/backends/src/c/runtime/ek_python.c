/*
 * The extension module behind the Python package. It reads PyTorch tensors through their attributes and NumPy arrays
 * through the buffer protocol. It declares the little of CPython's stable ABI that it uses, so it needs no headers.
 */

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "ek_call.h"

typedef struct PyObject { ptrdiff_t references; struct PyObject *type; } PyObject;
typedef struct { const char *name; PyObject *(*function)(PyObject *, PyObject *const *, ptrdiff_t); int flags; const char *doc; } PyMethodDef;
typedef struct {
    PyObject head;
    void *init; ptrdiff_t index; void *copy;
    const char *name, *doc; ptrdiff_t size; PyMethodDef *methods; void *slots, *traverse, *clear, *release;
} PyModuleDef;
typedef struct {
    void *data; PyObject *owner; ptrdiff_t bytes, item_bytes; int read_only, rank; char *format;
    ptrdiff_t *shape, *strides, *suboffsets; void *internal;
} Py_buffer;
enum { METH_FASTCALL = 0x80, PyBUF_RECORDS_RO = 0x1c, STABLE_ABI = 3 };

extern PyObject _Py_NoneStruct, _Py_TrueStruct, PyFloat_Type, PyLong_Type, PyList_Type, PyTuple_Type;
extern PyObject *PySequence_Tuple(PyObject *), *PyErr_NoMemory(void);
extern PyObject *PyModule_Create2(PyModuleDef *, int), *PyUnicode_InternFromString(const char *), *PyErr_Occurred(void);
extern PyObject *PyObject_GetAttr(PyObject *, PyObject *), *PyErr_Format(PyObject *, const char *, ...);
extern PyObject *PyObject_CallFunction(PyObject *, const char *, ...), *PyObject_CallFunctionObjArgs(PyObject *, ...);
extern PyObject *PyObject_CallMethodObjArgs(PyObject *, PyObject *, ...), *PyLong_FromLongLong(long long);
extern PyObject *PyTuple_New(ptrdiff_t), *PyTuple_GetItem(PyObject *, ptrdiff_t), *PyList_GetItem(PyObject *, ptrdiff_t);
extern int PyTuple_SetItem(PyObject *, ptrdiff_t, PyObject *), PyType_IsSubtype(PyObject *, PyObject *);
extern int PyObject_GetBuffer(PyObject *, Py_buffer *, int);
extern ptrdiff_t PyTuple_Size(PyObject *);
extern long long PyLong_AsLongLong(PyObject *);
extern double PyFloat_AsDouble(PyObject *);
extern void *PyLong_AsVoidPtr(PyObject *), *PyEval_SaveThread(void), PyEval_RestoreThread(void *);
extern void Py_IncRef(PyObject *), Py_DecRef(PyObject *), PyBuffer_Release(Py_buffer *), PyErr_Clear(void);

extern const einkorn_operator *const ek_operators[];

/* The items of the list that `configure` is given, which _runtime.py describes. */
enum { ARGUMENT_ERROR, RUN_ERROR, ADOPT, TO_SCALAR, TORCH_TYPE, TORCH_DTYPES, TORCH_ALLOCATE, NUMPY_TYPE, NUMPY_ALLOCATE };
static PyObject *hooks, *is_cpu, *dtype_name, *shape_name, *stride_name, *data_ptr;

static PyObject *hook(int item) { return PyList_GetItem(hooks, item); }

static bool is_instance(PyObject *value, int item) {
    PyObject *const type = hook(item);
    return type != &_Py_NoneStruct && (value->type == type || PyType_IsSubtype(value->type, type));
}

/* These three consume the reference that they are given, which may be NULL. */
static bool read_integers(PyObject *tuple, int64_t *values, int32_t *count) {
    if (!tuple) return false;
    *count = (int32_t)PyTuple_Size(tuple);
    for (int at = 0; at < *count && at < EINKORN_MAX_RANK; at++) values[at] = PyLong_AsLongLong(PyTuple_GetItem(tuple, at));
    Py_DecRef(tuple);
    return !PyErr_Occurred();
}

static bool read_pointer(PyObject *number, void **pointer) {
    if (number) *pointer = PyLong_AsVoidPtr(number);
    Py_DecRef(number);
    return number != NULL;
}

static PyObject *identity_of(PyObject *singleton) {
    Py_DecRef(singleton);
    return singleton;
}

static bool read_torch(PyObject *value, einkorn_tensor *tensor) {
    if (identity_of(PyObject_GetAttr(value, is_cpu)) != &_Py_TrueStruct) return false;
    PyObject *const dtype = identity_of(PyObject_GetAttr(value, dtype_name)), *const dtypes = hook(TORCH_DTYPES);
    int code = EINKORN_F64;
    while (code >= 0 && PyTuple_GetItem(dtypes, code) != dtype) code--;
    tensor->dtype = (einkorn_dtype)code;
    return code >= 0 && read_integers(PyObject_GetAttr(value, shape_name), tensor->shape, &tensor->rank) &&
           read_integers(PyObject_CallMethodObjArgs(value, stride_name, NULL), tensor->strides, &tensor->rank) &&
           read_pointer(PyObject_CallMethodObjArgs(value, data_ptr, NULL), &tensor->data);
}

static int dtype_of_format(const char *format, ptrdiff_t bytes) {
    if (*format == '=' || *format == '<') format++;
    if (format[0] == 0 || format[1] != 0) return -1;
    const int width = __builtin_ctzll((unsigned long long)bytes);
    if (strchr("bhilq", *format)) return EINKORN_I8 + width;
    if (strchr("BHILQ", *format)) return EINKORN_U8 + width;
    return *format == '?' ? EINKORN_BOOL : *format == 'e' ? EINKORN_F16 : *format == 'f' ? EINKORN_F32 : *format == 'd' ? EINKORN_F64 : -1;
}

/* The caller's reference keeps the memory alive, so the buffer is released at once. */
static bool read_numpy(PyObject *value, einkorn_tensor *tensor, bool written) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(value, &buffer, PyBUF_RECORDS_RO) != 0) return false;
    const int code = dtype_of_format(buffer.format, buffer.item_bytes);
    bool usable = code >= 0 && !(written && buffer.read_only);
    tensor->data = buffer.data;
    tensor->dtype = (einkorn_dtype)code;
    tensor->rank = buffer.rank;
    for (int axis = 0; usable && axis < buffer.rank && axis < EINKORN_MAX_RANK; axis++) {
        tensor->shape[axis] = buffer.shape[axis];
        tensor->strides[axis] = buffer.strides[axis] / buffer.item_bytes;
        usable = buffer.strides[axis] % buffer.item_bytes == 0;
    }
    PyBuffer_Release(&buffer);
    return usable;
}

/* The outputs are PyTorch's if any argument is, which is noted in `for_torch`. */
static bool read_tensor(PyObject *value, const ek_declared *declared, einkorn_tensor *tensor, bool *for_torch) {
    tensor->rank = EINKORN_ABSENT;
    if (value == &_Py_NoneStruct) return true;
    for (int attempt = 0;; attempt++) {
        if (is_instance(value, TORCH_TYPE)) {
            *for_torch = true;
            if (read_torch(value, tensor)) return true;
        } else if (is_instance(value, NUMPY_TYPE) && read_numpy(value, tensor, declared->role == EK_INOUT)) {
            return true;
        }
        PyErr_Clear();
        /* The first time, Python looks for libraries that were imported since. The second, it says what is wrong. */
        if (!identity_of(PyObject_CallFunction(hook(ADOPT), "Osi", value, declared->name, attempt))) return false;
    }
}

/* A Python list or tuple of tensors. `held` keeps its items alive, and the caller frees `list->data`. */
static bool read_list(PyObject *value, const ek_declared *declared, einkorn_tensor *list, PyObject **held, bool *for_torch) {
    if (!(*held = PySequence_Tuple(value))) return false;
    const ptrdiff_t count = PyTuple_Size(*held);
    einkorn_tensor *const items = malloc((size_t)(count + 1) * sizeof *items);
    *list = einkorn_list(items, count);
    if (!items) return PyErr_NoMemory();
    for (ptrdiff_t at = 0; at < count; at++) {
        if (!read_tensor(PyTuple_GetItem(*held, at), declared, &items[at], for_torch)) return false;
    }
    return true;
}

static bool is_sequence(PyObject *value) {
    return PyType_IsSubtype(value->type, &PyList_Type) || PyType_IsSubtype(value->type, &PyTuple_Type);
}

static bool read_number(PyObject *value, einkorn_scalar *scalar) {
    if (value->type == &PyFloat_Type) *scalar = einkorn_real(PyFloat_AsDouble(value));
    else if (PyType_IsSubtype(value->type, &PyLong_Type)) *scalar = einkorn_integer(PyLong_AsLongLong(value));
    else return false;
    return !PyErr_Occurred();
}

static bool read_param(PyObject *value, const ek_param *param, einkorn_dtype dtype, einkorn_scalar *scalar) {
    *scalar = einkorn_default();
    if (value == &_Py_NoneStruct || read_number(value, scalar)) return true;
    PyErr_Clear();
    PyObject *const number = PyObject_CallFunction(hook(TO_SCALAR), "Osi", value, param->name, (int)dtype);
    const bool read = number && read_number(number, scalar);
    Py_DecRef(number);
    return read;
}

static PyObject *tuple_of(const int64_t *values, int count) {
    PyObject *const tuple = PyTuple_New(count);
    for (int at = 0; tuple && at < count; at++) PyTuple_SetItem(tuple, at, PyLong_FromLongLong(values[at]));
    return tuple;
}

static PyObject *allocate(bool for_torch, einkorn_tensor *tensor) {
    PyObject *const shape = tuple_of(tensor->shape, tensor->rank), *const strides = tuple_of(tensor->strides, tensor->rank);
    PyObject *output = NULL;
    if (shape && strides && for_torch) {
        output = PyObject_CallFunctionObjArgs(hook(TORCH_ALLOCATE), shape, strides, PyTuple_GetItem(hook(TORCH_DTYPES), tensor->dtype), NULL);
    } else if (shape && strides) {
        output = PyObject_CallFunction(hook(NUMPY_ALLOCATE), "Oi", shape, (int)tensor->dtype);
    }
    Py_DecRef(shape);
    Py_DecRef(strides);
    if (!output) return NULL;
    const bool read = is_instance(output, TORCH_TYPE) ? read_pointer(PyObject_CallMethodObjArgs(output, data_ptr, NULL), &tensor->data)
                                                      : read_numpy(output, tensor, true);
    if (!read) Py_DecRef(output);
    return read ? output : NULL;
}

static PyObject *raise_error(einkorn_status status, const einkorn_error *error) {
    return PyErr_Format(hook(status == EINKORN_BAD_ARGUMENT ? ARGUMENT_ERROR : RUN_ERROR), "%s", error->message);
}

/* One output as it is, several as a tuple, and none as None. It consumes the reference. */
static PyObject *result_of(PyObject *outputs) {
    const ptrdiff_t count = PyTuple_Size(outputs);
    PyObject *const result = count > 1 ? outputs : count == 1 ? PyTuple_GetItem(outputs, 0) : &_Py_NoneStruct;
    Py_IncRef(result);
    Py_DecRef(outputs);
    return result;
}

static PyObject *call_with(const einkorn_operator *op, PyObject *const *given, einkorn_tensor *tensors, PyObject **lists) {
    einkorn_scalar params[op->param_count + 1];
    einkorn_error error;
    bool for_torch = false;
    for (int at = 0; at < op->argument_count; at++) {
        PyObject *const value = PyTuple_GetItem(given[1], at);
        const bool read = op->tensors[at].list && is_sequence(value) ? read_list(value, &op->tensors[at], &tensors[at], &lists[at], &for_torch)
                                                                     : read_tensor(value, &op->tensors[at], &tensors[at], &for_torch);
        if (!read) return NULL;
    }
    for (int at = 0; at < op->param_count; at++) {
        if (!read_param(PyTuple_GetItem(given[2], at), &op->params[at], op->variants->dtypes[op->tensor_count + at], &params[at])) return NULL;
    }
    einkorn_status status = einkorn_shapes(op, tensors, params, &error);
    if (status != EINKORN_OK) return raise_error(status, &error);
    PyObject *const outputs = PyTuple_New(op->tensor_count - op->argument_count);
    for (int at = op->argument_count; outputs && at < op->tensor_count; at++) {
        PyObject *const output = allocate(for_torch, &tensors[at]);
        if (!output) return Py_DecRef(outputs), NULL;
        PyTuple_SetItem(outputs, at - op->argument_count, output);
    }
    if (!outputs) return NULL;
    void *const thread = PyEval_SaveThread();
    status = einkorn_run(op, tensors, params, &error);
    PyEval_RestoreThread(thread);
    if (status == EINKORN_OK) return result_of(outputs);
    Py_DecRef(outputs);
    return raise_error(status, &error);
}

/* call(the operator's address, a tuple of tensors, a tuple of params) */
static PyObject *call(PyObject *module, PyObject *const *given, ptrdiff_t given_count) {
    (void)module, (void)given_count;
    const einkorn_operator *const op = PyLong_AsVoidPtr(given[0]);
    einkorn_tensor tensors[op->tensor_count];
    PyObject *lists[op->tensor_count];
    for (int at = 0; at < op->argument_count; at++) lists[at] = NULL;
    PyObject *const outputs = call_with(op, given, tensors, lists);
    for (int at = 0; at < op->argument_count; at++) {
        if (!lists[at]) continue;
        free(tensors[at].data);
        Py_DecRef(lists[at]);
    }
    return outputs;
}

/* address(the number of one of the library's operators) */
static PyObject *address(PyObject *module, PyObject *const *given, ptrdiff_t given_count) {
    (void)module, (void)given_count;
    return PyLong_FromLongLong((intptr_t)ek_operators[PyLong_AsLongLong(given[0])]);
}

static PyObject *configure(PyObject *module, PyObject *const *given, ptrdiff_t given_count) {
    (void)module, (void)given_count;
    Py_IncRef(hooks = given[0]);
    Py_IncRef(&_Py_NoneStruct);
    return &_Py_NoneStruct;
}

EINKORN_API PyObject *PyInit__native(void) {
    static PyMethodDef methods[] = {
        {"call", call, METH_FASTCALL, NULL}, {"address", address, METH_FASTCALL, NULL}, {"configure", configure, METH_FASTCALL, NULL}, {0}};
    static PyModuleDef definition = {.head = {1, NULL}, .name = "_native", .size = -1, .methods = methods};
    is_cpu = PyUnicode_InternFromString("is_cpu");
    dtype_name = PyUnicode_InternFromString("dtype");
    shape_name = PyUnicode_InternFromString("shape");
    stride_name = PyUnicode_InternFromString("stride");
    data_ptr = PyUnicode_InternFromString("data_ptr");
    return PyModule_Create2(&definition, STABLE_ABI);
}
