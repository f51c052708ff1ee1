// 2 copies in, 50 launches of 4,096 blocks inside the range "adds", 1 copy out; 4 MiB each.
#include <vector>

#include <nvtx3/nvToolsExt.h>

#include "check.cuh"

constexpr int COUNT = 1 << 20;
constexpr int BLOCK = 256;
constexpr int LAUNCHES = 50;

__global__ void vector_add(const float *a, const float *b, float *sum, int count)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < count)
		sum[i] = a[i] + b[i];
}

int main()
{
	std::vector<float> a(COUNT, 1), b(COUNT, 2), sum(COUNT);
	size_t bytes = COUNT * sizeof(float);
	float *gpu_a, *gpu_b, *gpu_sum;

	CHECK(cudaMalloc(&gpu_a, bytes));
	CHECK(cudaMalloc(&gpu_b, bytes));
	CHECK(cudaMalloc(&gpu_sum, bytes));
	CHECK(cudaMemcpy(gpu_a, a.data(), bytes, cudaMemcpyHostToDevice));
	CHECK(cudaMemcpy(gpu_b, b.data(), bytes, cudaMemcpyHostToDevice));
	CHECK(cudaMemset(gpu_sum, 0, bytes));

	nvtxRangePushA("adds");
	for (int i = 0; i < LAUNCHES; i++)
		vector_add<<<COUNT / BLOCK, BLOCK>>>(gpu_a, gpu_b, gpu_sum, COUNT);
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
