#include "analyzer/findings/fault.h"

const struct fault *const faults[] = {
    &input_bound_fault,      &host_overlap_fault,        &held_lock_fault,
    &recompilation_fault,    &remade_array_fault,        &host_arrays_fault,
    &parked_module_fault,    &array_trip_fault,          &round_trip_fault,
    &repeated_upload_fault,  &edited_return_fault,       &edited_repeat_fault,
    &unread_download_fault,  &set_up_in_loop_fault,      &alloc_in_loop_fault,
    &pinning_overhead_fault, &default_stream_fault,      &staged_upload_fault,
    &staged_download_fault,  &first_touch_fault,         &small_transfers_fault,
    &batch_call_fault,       &grouped_small_fault,       &element_loop_fault,
    &sync_in_loop_fault,     &device_wait_fault,         &serial_streams_fault,
    &sleepy_poll_fault,      &pageable_transfer_fault,   &grouped_pageable_fault,
    &slow_link_fault,        &unused_tensor_cores_fault, &small_blocks_fault,
    &unfused_kernels_fault,  &launch_bound_fault,        &script_launches_fault,
    &missed_overlap_fault,
};

const size_t fault_count = COUNT_OF(faults);
