// 4 streams run 5 kernels of 10 ms each, side by side: 200 ms of kernels in 50 ms of busy time.
#include "check.cuh"
#include "wait.cuh"

constexpr int STREAMS = 4;
constexpr int ROUNDS = 5;
constexpr long long KERNEL_NS = 10'000'000;

int main()
{
	cudaStream_t streams[STREAMS];

	for (cudaStream_t &stream : streams)
		CHECK(cudaStreamCreate(&stream));
	for (int round = 0; round < ROUNDS; round++) {
		for (cudaStream_t stream : streams)
			wait_for<<<1, 1, 0, stream>>>(KERNEL_NS);
	}
	CHECK(cudaGetLastError());
	CHECK(cudaDeviceSynchronize());
	printf("%d kernels\n", STREAMS * ROUNDS);
}
