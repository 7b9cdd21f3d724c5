#pragma once

#include <wharf/offload/batch.hpp>
#include <wharf/offload/chunk_settings.hpp>
#include <wharf/offload/size_guard.hpp>
