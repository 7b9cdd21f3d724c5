set(wharf_parcel_parts core)
