//go:build driverlib

// What keeps the child of a fork out of Go.
#pragma once

#include <errno.h>

#include "adbc.h"

extern int eiderForked;

AdbcStatusCode eiderRefuse(struct AdbcError *error);
const char *eiderStreamGetLastError(struct ArrowArrayStream *stream);
void eiderStreamRelease(struct ArrowArrayStream *stream);
