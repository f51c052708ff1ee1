// A kernel whose duration is known in advance.
#pragma once

__device__ inline long long gpu_time_ns()
{
	long long now_ns;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
	return now_ns;
}

__global__ void wait_for(long long ns)
{
	for (long long end_ns = gpu_time_ns() + ns; gpu_time_ns() < end_ns;)
		continue;
}
