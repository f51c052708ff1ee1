/* Between the two halves of the stand-in CUPTI. */
#ifndef TESTS_STANDIN_CUPTI_H
#define TESTS_STANDIN_CUPTI_H

#include "tests/standin/standin.h"

#define KINDS 128

long standin_setting(const char *variable, long fallback);
void standin_take_work(const struct standin_work *work);
void standin_plug_in(void);
void standin_stop_activity(void);

#endif
