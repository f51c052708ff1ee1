/* Call stacks, for --stacks. Each distinct one is symbolised once. */
#ifndef INJECT_WRITER_STACKS_H
#define INJECT_WRITER_STACKS_H

#include "common/base/text.h"

/* The function_dict id of the return addresses in @frames, or 0 when there are none. */
uint32_t stacks_id(void *const *frames, size_t size);
/* Appends the stack as a JSON string. GPUFlight's readers need a non-empty one. */
void stacks_put(struct text *out, uint32_t stack_id);

#endif
