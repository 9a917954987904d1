/* Calls on arrays, from C. arrays.hpp gives the rules, and inlay.h those of handles and errors. */
#ifndef INLAY_ARRAYS_H
#define INLAY_ARRAYS_H

/* NOLINTBEGIN(modernize-*): this is C. */
#include "inlay/inlay.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct inlay_array_call inlay_array_call;

typedef struct inlay_array_form {
  const char* type; /* "float32", "float64", "complex64", "complex128", "int32" or "uint8" */
  size_t rank;
  const int64_t* shape;
  const int64_t* strides; /* In elements. NULL: dense and row-major. */
} inlay_array_form;

INLAY_API inlay_status inlay_array_call_create(const char* function, const inlay_array_form* inputs,
                                               size_t count, const char* arch,
                                               inlay_array_call** out);
/* They last as long as the call. */
INLAY_API inlay_status inlay_array_call_results(const inlay_array_call* call,
                                                const inlay_array_form** results, size_t* count);
/* `addresses` has those of the inputs, then those of the results. A `device` of -1 is the calling
 * thread's. */
INLAY_API inlay_status inlay_array_call_run(const inlay_array_call* call, void* const* addresses,
                                            void* stream, int device);
/* Also waits for the stream. `has_failed` gets 1 if any problem failed, and else 0. */
INLAY_API inlay_status inlay_array_call_run_and_check(const inlay_array_call* call,
                                                      void* const* addresses, void* stream,
                                                      int device, int* has_failed);
/* The text lasts until this thread's next such call. */
INLAY_API inlay_status inlay_array_call_failure(const inlay_array_call* call, int info,
                                                const char** text);
INLAY_API void inlay_array_call_destroy(inlay_array_call* call);

/* A handler for XLA's foreign function interface. Its one attribute is the function's text. */
INLAY_API void* inlay_array_call_xla(void* call_frame);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
