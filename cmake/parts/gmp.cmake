set(wharf_gmp_parts core parcel atomic)
wharf_needs_module(gmp gmpxx)
