#include "shim/queues/state.h"

atomic_bool is_recording, is_paused, is_exiting, is_between_captures;
