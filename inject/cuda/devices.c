#include "inject/cuda/devices.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "common/setup/driver.h"

static void *_Atomic driver;

void devices_attach(void)
{
	driver = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
}

void *devices_driver(void)
{
	return driver;
}

const struct device_list *devices_list(void)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct device_list list;
	static atomic_bool known;

	if (!known) {
		pthread_mutex_lock(&lock);
		known = known || driver_list_devices(driver, &list);
		pthread_mutex_unlock(&lock);
	}
	return known ? &list : NULL;
}
