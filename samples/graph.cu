// A graph of 10 kernels, replayed 100 times: 1,000 kernels, or 100 events with --graphs=whole.
#include "check.cuh"

constexpr int NODES = 10;
constexpr int REPLAYS = 100;

__device__ int counter;

__global__ void count_up()
{
	counter++;
}

int main()
{
	cudaGraphExec_t instance;
	cudaStream_t stream;
	cudaGraph_t graph;
	int count;

	CHECK(cudaStreamCreate(&stream));
	CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	for (int node = 0; node < NODES; node++)
		count_up<<<1, 1, 0, stream>>>();
	CHECK(cudaStreamEndCapture(stream, &graph));
	CHECK(cudaGraphInstantiate(&instance, graph, 0));
	for (int replay = 0; replay < REPLAYS; replay++)
		CHECK(cudaGraphLaunch(instance, stream));
	CHECK(cudaStreamSynchronize(stream));
	CHECK(cudaMemcpyFromSymbol(&count, counter, sizeof(count)));
	printf("%d kernels\n", count);
}
