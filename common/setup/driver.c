#include "common/setup/driver.h"

#include <dlfcn.h>

#include "common/base/uuid.h"

#define ATTRIBUTE(number, member)                            \
	{                                                    \
		number, offsetof(struct device_info, member) \
	}

/* CUdevice_attribute values are part of the driver's ABI, so this builds without a toolkit. */
static const struct {
	int attribute;
	size_t offset;
} attributes[] = {
	ATTRIBUTE(1, threads_per_block),
	ATTRIBUTE(8, shared_per_block_bytes),
	ATTRIBUTE(10, warp_size),
	ATTRIBUTE(12, registers_per_block),
	ATTRIBUTE(16, sm_count),
	ATTRIBUTE(38, l2_bytes),
	ATTRIBUTE(39, threads_per_sm),
	ATTRIBUTE(75, compute_major),
	ATTRIBUTE(76, compute_minor),
	ATTRIBUTE(81, shared_per_sm_bytes),
	ATTRIBUTE(82, registers_per_sm),
	ATTRIBUTE(97, shared_opt_in_bytes),
	ATTRIBUTE(111, shared_reserved_bytes),
};

int driver_version(void *driver)
{
	int (*get_version)(int *version) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
	int version;

	return get_version && get_version(&version) == 0 ? version : 0;
}

int driver_attribute(void *driver, int device, int attribute)
{
	int (*get)(int *value, int attribute, int device) = dlsym(driver, "cuDeviceGetAttribute");
	int value;

	return get && get(&value, attribute, device) == 0 ? value : -1;
}

static void describe_device(void *driver, int device, struct device_info *info)
{
	int (*get_name)(char *name, int size, int device) = dlsym(driver, "cuDeviceGetName");
	/* Under MIG the first version names the whole GPU, which is what NVML can sample. */
	int (*get_uuid)(uint8_t * uuid, int device) = dlsym(driver, "cuDeviceGetUuid");
	char uuid[UUID_SIZE];
	uint8_t bytes[16];

	memset(info, 0, sizeof(*info));
	if (get_name)
		get_name(info->name, sizeof(info->name) - 1, device);
	if (get_uuid && get_uuid(bytes, device) == 0) {
		uuid_format(uuid, bytes);
		snprintf(info->uuid, sizeof(info->uuid), "GPU-%s", uuid);
	}
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		int value = driver_attribute(driver, device, attributes[i].attribute);

		*(int *)((char *)info + attributes[i].offset) = MAX(value, 0);
	}
}

bool driver_list_devices(void *driver, struct device_list *list)
{
	int (*get_count)(int *count) = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;
	int count;

	if (!get_count || get_count(&count) != 0)
		return false;
	list->count = MIN(count, DEVICE_COUNT_MAX);
	for (int device = 0; device < list->count; device++)
		describe_device(driver, device, &list->devices[device]);
	return true;
}
