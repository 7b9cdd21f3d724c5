#pragma once

#include <wharf/device.hpp>
#include <wharf/device/opencl/backend.hpp>
#include <wharf/device/opencl/device.hpp>
#include <wharf/device/opencl/program.hpp>
