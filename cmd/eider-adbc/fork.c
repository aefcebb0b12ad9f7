//go:build driverlib

#include "fork.h"

#include <pthread.h>
#include <string.h>

const char *EiderArrayStreamGetLastError(struct ArrowArrayStream *stream);
void EiderArrayStreamRelease(struct ArrowArrayStream *stream);
AdbcStatusCode eiderFillDriver(int version, void *driver, struct AdbcError *error);

static char message[] =
    "eider cannot be used in a process that was forked from one that had used it; "
    "start workers by spawn or forkserver, or connect only after the fork";

int eiderForked;

static void noteFork(void) { eiderForked = 1; }

__attribute__((constructor)) static void watchForks(void) { pthread_atfork(NULL, NULL, noteFork); }

static void releaseError(struct AdbcError *error) {
  error->message = NULL;
  error->release = NULL;
}

AdbcStatusCode eiderRefuse(struct AdbcError *error) {
  if (error) {
    if (error->release) error->release(error);
    memset(error, 0, ADBC_ERROR_1_0_0_SIZE);
    error->message = message;
    error->release = releaseError;
  }
  return ADBC_STATUS_INVALID_STATE;
}

const char *eiderStreamGetLastError(struct ArrowArrayStream *stream) {
  return eiderForked ? message : EiderArrayStreamGetLastError(stream);
}

void eiderStreamRelease(struct ArrowArrayStream *stream) {
  if (!eiderForked) EiderArrayStreamRelease(stream);
  stream->release = NULL;
}

// A driver manager looks for the name that it derives from the library's, and then for the general one.

AdbcStatusCode AdbcDriverEiderInit(int version, void *driver, struct AdbcError *error) {
  return eiderForked ? eiderRefuse(error) : eiderFillDriver(version, driver, error);
}

AdbcStatusCode AdbcDriverInit(int version, void *driver, struct AdbcError *error) {
  return AdbcDriverEiderInit(version, driver, error);
}
