set(wharf_offload_parts core codec device)
