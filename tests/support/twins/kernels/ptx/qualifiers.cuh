// The files of this folder stand in for kernels/ptx/ when kernels run on the host.
#pragma once

#include "emulator.hpp"

#define INLAY_DEVICE inline
#define INLAY_MAY_RACE __attribute__((no_sanitize("thread"))) inline
#define INLAY_TABLE const
#define INLAY_OPERANDS const
#define INLAY_ENTRY extern "C" __attribute__((used)) inline
#define INLAY_EXPORT(name)
#define INLAY_UNROLL
#define INLAY_UNROLL_BY(count) static_assert((count) >= 1);
#define INLAY_NO_UNROLL
#define INLAY_ASSUME(condition) inlay::emulator::expect(condition, "assumed " #condition)
