// Kernels by range: "step" 15 (3 times), of which "forward" 6 and "backward" 9; "io: save" 1.
#include <thread>

#include <sys/syscall.h>
#include <unistd.h>

#include <nvtx3/nvToolsExt.h>

#include "check.cuh"
#include "wait.cuh"

static void launch(int count)
{
	for (int i = 0; i < count; i++)
		wait_for<<<1, 1>>>(100'000);
	CHECK(cudaGetLastError());
}

static void step()
{
	nvtxRangePushA("step");
	nvtxRangePushA("forward");
	launch(2);
	nvtxRangePop();
	// As in PyTorch, another thread launches these, and opens no range of its own.
	nvtxRangePushA("backward");
	std::thread(launch, 3).join();
	nvtxRangePop();
	nvtxRangePop();
}

static void save()
{
	nvtxDomainHandle_t domain = nvtxDomainCreateA("io");
	nvtxEventAttributes_t event = {};

	event.version = NVTX_VERSION;
	event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
	event.messageType = NVTX_MESSAGE_TYPE_ASCII;
	event.message.ascii = "save";
	nvtxRangeId_t range = nvtxDomainRangeStartEx(domain, &event);
	launch(1);
	nvtxDomainRangeEnd(domain, range);
}

int main()
{
	nvtxNameOsThreadA(syscall(SYS_gettid), "main");
	nvtxRangePushA("start CUDA");
	CHECK(cudaFree(nullptr));
	nvtxRangePop();
	for (int i = 0; i < 3; i++)
		step();
	nvtxMarkA("trained");
	save();
	CHECK(cudaDeviceSynchronize());
	puts("16 kernels");
}
