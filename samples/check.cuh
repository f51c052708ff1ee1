// Ends a sample at the first CUDA error.
#pragma once

#include <cstdio>
#include <cstdlib>

#define CHECK(call) check_result((call), #call)

inline void check_result(cudaError_t result, const char *call)
{
	if (result == cudaSuccess)
		return;
	fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(result));
	exit(1);
}
