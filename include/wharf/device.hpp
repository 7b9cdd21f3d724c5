#pragma once

#include <wharf/device/device_pool.hpp>
#include <wharf/device/greedy.hpp>
#include <wharf/device/host_backend.hpp>
