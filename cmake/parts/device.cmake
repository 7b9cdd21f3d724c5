set(wharf_device_parts core)
