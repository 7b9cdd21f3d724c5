set(wharf_atomic_parts core parcel)
