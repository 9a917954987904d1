/* inlay::tune, for C. docs/tuning.md has the rules. */
#ifndef INLAY_TUNE_H
#define INLAY_TUNE_H

/* NOLINTBEGIN(modernize-*): this is C. */
#include "inlay/inlay.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A member that is 0 or NULL has its default. A callback's arguments last until it returns. */
typedef struct inlay_tune_options {
  const char* work; /* "streaming" or "on_chip" */
  const char* arch;
  int most_candidates;
  /* Times a kernel of the caller's own. `descriptor` is JSON, as in a descriptor file. Returns NULL
   * after writing `seconds`, or else why the candidate is rejected. */
  const char* (*measure)(void* user, const char* descriptor, const inlay_code* code,
                         double* seconds);
  /* Called after each trial, which is JSON. Anything but 0 ends the search with INLAY_FAILURE. */
  int (*progress)(void* user, const char* trial, size_t done, size_t total);
  void* user;
} inlay_tune_options;

/* `options` may be NULL. `json` is what `inlay tune --json` prints, and lasts until the calling
 * thread tunes again. */
INLAY_API inlay_status inlay_tune(const inlay_descriptor* descriptor,
                                  const inlay_tune_options* options, const char** json);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
