set(wharf_codec_parts core)
foreach(wharf_module libdeflate libzstd liblz4 liblzf)
  wharf_needs_module(codec ${wharf_module})
endforeach()
