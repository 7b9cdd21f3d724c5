#pragma once

#include <wharf/atomic/global_atomic.hpp>
#include <wharf/atomic/global_queue.hpp>
#include <wharf/atomic/global_stack.hpp>
#include <wharf/atomic/local_atomic_object.hpp>
#include <wharf/atomic/strategies/compressed_pointer.hpp>
#include <wharf/atomic/strategies/descriptor_table.hpp>
#include <wharf/atomic/strategies/remote_execution.hpp>
#include <wharf/parcel.hpp>
