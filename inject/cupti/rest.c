#include "inject/cupti/rest.h"

#include <pthread.h>

#include "common/base/clock.h"
#include "common/base/message.h"
#include "inject/cuda/devices.h"
#include "inject/cupti/buffers.h"
#include "inject/cupti/faults.h"
#include "inject/cupti/gateway.h"

/* That of CUDA 12.6. Earlier ones crash programs that use graphs when they attach again. */
#define SAFE_FROM_VERSION 24
/* So a program whose GPU is never idle loses half a percent. */
#define IDLE_WAIT_NS (5 * NS_PER_MS)
#define AT_ONCE_NS (200 * NS_PER_US)
#define RETRY_NS NS_PER_S

static struct {
	/* Held for writing while CUPTI detaches. The gateway's lock nests inside it. */
	pthread_rwlock_t lock;
	_Atomic uint64_t detaches_left;
	atomic_bool is_forbidden;
	atomic_bool has_rested;
	_Atomic int64_t due_mono_ns; /* 0 while CUPTI is wanted */
	_Atomic uint32_t context_id;
} rest = { .lock = PTHREAD_RWLOCK_INITIALIZER };

/*
 * With --capture-range, the program is followed from its start. Once the runtime's calls have been
 * heard, a CUPTI that is attached again makes no callbacks, or corrupts the heap.
 */
void rest_configure(const struct settings *settings)
{
	if (cupti.version >= SAFE_FROM_VERSION && devices_driver()->record_context &&
	    !settings->capture.range.kind && !(settings->events & EVENT_API))
		rest.detaches_left = settings->capture.detach_count_max;
}

bool rest_is_possible(void)
{
	return rest.detaches_left && !rest.is_forbidden;
}

bool rest_from_start(void)
{
	if (rest_is_possible())
		gateway_attach_later();
	if (!gateway_is_detached())
		return false;
	faults_forget_contexts();
	return true;
}

void rest_begin(void)
{
	rest.due_mono_ns = clock_mono_ns();
}

CUptiResult rest_end(void)
{
	CUptiResult result;

	rest.due_mono_ns = 0;
	pthread_rwlock_rdlock(&rest.lock);
	if (gateway_is_detached())
		rest.has_rested = true;
	result = gateway_attach_again();
	pthread_rwlock_unlock(&rest.lock);
	return result;
}

bool rest_ask_if_rested(void)
{
	return atomic_exchange(&rest.has_rested, false);
}

void rest_forbid(void)
{
	rest.is_forbidden = true;
}

void rest_end_for_good(void)
{
	static atomic_bool has_ended;

	/* Later calls come from inside CUPTI's callbacks too, where the lock must not be taken. */
	if (has_ended)
		return;
	rest_forbid();
	rest_end();
	has_ended = true;
}

void rest_note_context(uint32_t id)
{
	uint32_t first = atomic_load_explicit(&rest.context_id, memory_order_relaxed);

	if (!first && atomic_compare_exchange_strong(&rest.context_id, &first, id))
		return;
	if (id && id != first)
		rest_forbid();
}

/* Making a second context and its communicator takes far longer than one round of these calls. */
void rest_watch_devices(void)
{
	if (!gateway_is_detached() || rest.is_forbidden || !devices_several_in_use())
		return;
	rest_end_for_good();
	message_debug("CUPTI stays attached from now on, as the program uses several GPUs");
}

static bool is_due(void)
{
	int64_t due_ns = rest.due_mono_ns;

	return due_ns && rest_is_possible() && clock_mono_ns() >= due_ns && !buffers_held_bytes() &&
	       !faults_seen();
}

/* A stream capture may begin at any moment, and these calls would break it. */
static bool await_work_so_far(CUcontext context, void *event, int64_t latest_ns)
{
	const struct driver *driver = devices_driver();
	int result = CUDA_ERROR_NOT_READY;

	if (!rest_is_possible() || driver->record_context(context, event) != CUDA_SUCCESS)
		return false;
	while (result == CUDA_ERROR_NOT_READY && clock_mono_ns() < latest_ns && rest_is_possible())
		result = driver->query_event(event);
	return result == CUDA_SUCCESS;
}

/* Unlike a wait for the GPU, this returns even if a kernel runs until the host tells it to end. */
static bool falls_idle(CUcontext context)
{
	const struct driver *driver = devices_driver();
	int64_t latest_ns = clock_mono_ns() + IDLE_WAIT_NS;
	bool is_idle = false;
	void *event = NULL;

	gateway_mute(true);
	if (devices_several_in_use()) {
		rest_forbid();
	} else if (driver->create_event(&event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
		/* Other threads may have launched more during a wait that took a while. */
		for (int64_t asked_ns = clock_mono_ns();
		     !is_idle && await_work_so_far(context, event, latest_ns);
		     asked_ns = clock_mono_ns())
			is_idle = clock_mono_ns() - asked_ns < AT_ONCE_NS;
		driver->destroy_event(event);
	}
	gateway_mute(false);
	return is_idle;
}

static void try_to_detach(CUcontext context)
{
	int64_t due_ns = rest.due_mono_ns;
	bool is_idle = falls_idle(context);

	/* A start may have come meanwhile. */
	if (!due_ns ||
	    !atomic_compare_exchange_strong(&rest.due_mono_ns, &due_ns,
					    is_idle ? 0 : clock_mono_ns() + RETRY_NS) ||
	    !is_idle || !rest_is_possible())
		return;
	rest.detaches_left--;
	faults_forget_contexts();
	gateway_detach();
	message_debug("CUPTI is detached until the next capture");
}

void rest_after_wait(CUcontext context)
{
	if (!is_due() || pthread_rwlock_trywrlock(&rest.lock) != 0)
		return;
	if (is_due())
		try_to_detach(context);
	pthread_rwlock_unlock(&rest.lock);
}

bool rest_hold(void)
{
	pthread_rwlock_rdlock(&rest.lock);
	if (!gateway_is_detached())
		return true;
	rest_release();
	return false;
}

void rest_release(void)
{
	pthread_rwlock_unlock(&rest.lock);
}
