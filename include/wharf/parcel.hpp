#pragma once

#include <wharf/parcel/core_share.hpp>
#include <wharf/parcel/endpoints/inproc.hpp>
#include <wharf/parcel/endpoints/reliable.hpp>
#include <wharf/parcel/endpoints/routed.hpp>
#include <wharf/parcel/endpoints/shm.hpp>
#include <wharf/parcel/parcelport.hpp>
#include <wharf/parcel/tcp_bootstrap.hpp>
