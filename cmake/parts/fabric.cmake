set(wharf_fabric_parts core parcel)
wharf_needs_module(fabric libfabric >=1.12)
