#pragma once

#include <wharf/parcel.hpp>
#include <wharf/parcel/endpoints/fabric_dgram.hpp>
#include <wharf/parcel/endpoints/fabric_msg.hpp>
#include <wharf/parcel/endpoints/fabric_rdm.hpp>
