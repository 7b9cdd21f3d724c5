set(wharf_repack_parts core codec hdf5 parcel atomic device offload)
