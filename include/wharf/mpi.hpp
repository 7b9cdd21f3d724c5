#pragma once

#include <wharf/parcel.hpp>
#include <wharf/parcel/endpoints/mpi.hpp>
