# Usage: awk -f snippets.awk PAGE...
# Joins the pages' cpp blocks into one source file, each in a namespace of its own and with its
# includes in front. Errors are reported at the page's lines.

/^ *```cpp$/ {
  inside = 1
  code = code "namespace block_" (++blocks) " {\n#line " (FNR + 1) " \"" FILENAME "\"\n"
  next
}
inside && /^ *```$/ {
  inside = 0
  code = code "}\n"
}
inside && /^ *#include/ {
  print "#line " FNR " \"" FILENAME "\"\n" $0
  $0 = ""
}
inside && /^int main/ { sub(/int/, "auto") }  # Only the real one may leave out its return.
inside { code = code $0 "\n" }

END { print "namespace {\n" code "}" }
