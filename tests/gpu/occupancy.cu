// Launches kernels that each resource limits, and prints what the runtime says of their occupancy.
#include "samples/check.cuh"

__global__ void light(float *data)
{
	extern __shared__ float dynamic[];

	if (data)
		data[0] = dynamic[threadIdx.x];
}

__global__ void carved(float *data)
{
	extern __shared__ float dynamic[];

	if (data)
		data[1] = dynamic[threadIdx.x];
}

__global__ void many_registers(float *data)
{
	float values[80];

	if (!data)
		return;
#pragma unroll
	for (int i = 0; i < 80; i++)
		values[i] = data[i * blockDim.x + threadIdx.x];
	for (int round = 0; round < data[0]; round++) {
#pragma unroll
		for (int i = 0; i < 80; i++)
			values[i] = values[i] * values[(i + 7) % 80] + 1;
	}
#pragma unroll
	for (int i = 0; i < 80; i++)
		data[i * blockDim.x + threadIdx.x] = values[i];
}

__global__ void much_shared(float *data)
{
	__shared__ float tile[9000];

	if (!data)
		return;
	tile[threadIdx.x] = data[threadIdx.x];
	__syncthreads();
	data[threadIdx.x] = tile[static_cast<int>(data[0])];
}

static void run(void (*kernel)(float *), int threads, int shared_bytes)
{
	static int launch_number;
	int blocks;

	CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads,
							    shared_bytes));
	kernel<<<++launch_number, threads, shared_bytes>>>(nullptr);
	CHECK(cudaGetLastError());
	CHECK(cudaDeviceSynchronize());
	printf("(%d,1,1) %d\n", launch_number, blocks);
}

int main()
{
	CHECK(cudaFuncSetAttribute(light, cudaFuncAttributeMaxDynamicSharedMemorySize, 60'000));
	CHECK(cudaFuncSetAttribute(carved, cudaFuncAttributePreferredSharedMemoryCarveout, 25));
	for (int threads : { 32, 33, 96, 256, 640 }) {
		for (int shared_bytes : { 0, 7'000, 14'500, 60'000 })
			run(light, threads, shared_bytes);
		run(carved, threads, 10'000);
		run(many_registers, threads > 256 ? 256 : threads, 0);
		run(much_shared, threads, 0);
	}
}
