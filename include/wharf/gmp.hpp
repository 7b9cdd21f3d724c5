#pragma once

#include <wharf/atomic/gmp/exact_sum.hpp>
#include <wharf/atomic/gmp/global_big_integer.hpp>
