// 2 copies in, 50 launches of 4,096 blocks inside the range "adds", 1 copy out; 4 MiB each.
// An argument gives another number of floats, as for trying `trace check --baseline`.
#include <vector>

#include <nvtx3/nvToolsExt.h>

#include "check.cuh"

constexpr int USUAL_COUNT = 1 << 20;
constexpr int BLOCK = 256;
constexpr int LAUNCHES = 50;

__global__ void vector_add(const float *a, const float *b, float *sum, int count)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < count)
		sum[i] = a[i] + b[i];
}

int main(int argument_count, char **arguments)
{
	int count = argument_count > 1 ? atoi(arguments[1]) : USUAL_COUNT;

	if (count <= 0) {
		fprintf(stderr, "usage: %s [FLOATS]\n", arguments[0]);
		return 2;
	}
	std::vector<float> a(count, 1), b(count, 2), sum(count);
	size_t bytes = count * sizeof(float);
	float *gpu_a, *gpu_b, *gpu_sum;

	CHECK(cudaMalloc(&gpu_a, bytes));
	CHECK(cudaMalloc(&gpu_b, bytes));
	CHECK(cudaMalloc(&gpu_sum, bytes));
	CHECK(cudaMemcpy(gpu_a, a.data(), bytes, cudaMemcpyHostToDevice));
	CHECK(cudaMemcpy(gpu_b, b.data(), bytes, cudaMemcpyHostToDevice));
	CHECK(cudaMemset(gpu_sum, 0, bytes));

	nvtxRangePushA("adds");
	for (int i = 0; i < LAUNCHES; i++)
		vector_add<<<(count - 1) / BLOCK + 1, BLOCK>>>(gpu_a, gpu_b, gpu_sum, count);
	CHECK(cudaGetLastError());
	CHECK(cudaDeviceSynchronize());
	nvtxRangePop();

	CHECK(cudaMemcpy(sum.data(), gpu_sum, bytes, cudaMemcpyDeviceToHost));
	CHECK(cudaFree(gpu_a));
	CHECK(cudaFree(gpu_b));
	CHECK(cudaFree(gpu_sum));
	printf("1 + 2 = %g\n", sum.back());
	return sum.back() == 3 ? 0 : 1;
}
