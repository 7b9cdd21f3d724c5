#pragma once

#include <wharf/parcel/core_share.hpp>
#include <wharf/parcel/endpoints/inproc.hpp>
#include <wharf/parcel/parcelport.hpp>
