/* The rules that emulated instructions are held to. */
#pragma once

#include "bang.h"
#include "ek_mlu.h"

namespace ek_emulator {

enum Space { GDRAM, NRAM, WRAM };

struct Operand {
    const void *start;
    int64_t bytes;
    Space space = NRAM;
};

/* Unless the rule holds, ends the launch with a message that names the instruction. */
void require(bool holds, const char *instruction, const char *rule);
/* An instruction of the vector or the matrix unit reads or writes this. It counts as running until the next sync. */
void compute_on(const char *instruction, Operand operand);
void require_aligned(const char *instruction, Operand operand);
bool overlap(Operand a, Operand b);
bool may_share_memory();

}  // namespace ek_emulator
