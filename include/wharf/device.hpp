#pragma once

#include <wharf/device/device_array.hpp>
#include <wharf/device/device_pool.hpp>
#include <wharf/device/earliest_finish.hpp>
#include <wharf/device/greedy.hpp>
#include <wharf/device/host_backend.hpp>
#include <wharf/device/largest_first.hpp>
#include <wharf/device/task_pool.hpp>
