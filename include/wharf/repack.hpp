#pragma once

#include <wharf/core/pending_file.hpp>
#include <wharf/hdf5/library.hpp>
#include <wharf/parcel/core_share.hpp>
#include <wharf/repack/partitioners/round_robin.hpp>
#include <wharf/repack/partitioners/size_balanced.hpp>
#include <wharf/repack/partitioners/work_stealing.hpp>
#include <wharf/repack/pipeline.hpp>
#include <wharf/repack/request_file.hpp>
#include <wharf/repack/syntax.hpp>
