# Usage: awk -v version=VERSION -f fill.awk HELP TEMPLATE
# Fills in a template from the text of wharf-repack --help, as any CLI11 from 2.1 lays it out.
# A line @MAN@, @BASH@, @ZSH@ or @FISH@ becomes the options, in that language.

function trimmed(text) {
  gsub(/^ +| +$/, "", text)
  return text
}

# "-f,--filter VALUE  Its help", where all but the long name may be missing.
function read_option(text) {
  section[++count] = heading
  if (match(text, /^-[A-Za-z], */)) {
    letter[count] = substr(text, 2, 1)
    text = substr(text, RLENGTH + 1)
  }
  match(text, /^[^ ]+/)
  name[count] = substr(text, 3, RLENGTH - 2)
  text = substr(text, RLENGTH + 1)
  if (match(text, /^ [^ ]+/)) {
    value[count] = substr(text, 2, RLENGTH - 1)
    text = substr(text, RLENGTH + 1)
  }
  help[count] = trimmed(text)
}

# "GZIP=0..9  SHUF  ZSTD[=level]" gives " GZIP= SHUF ZSTD", and a line of prose nothing.
function keywords(   i, all) {
  for (i = 1; i <= NF; i++) {
    if ($i ~ /^[a-z]/ || !match($i, /^[A-Z][A-Z0-9]+=?/)) return ""
    all = all " " substr($i, 1, RLENGTH)
  }
  return all
}

function kind(i) {
  if (value[i] == "") return "flag"
  if (value[i] ~ /\|/) return "choice"
  if (match(value[i], /(FILE|FILTER|LAYOUT)$/)) return tolower(substr(value[i], RSTART))
  return "text"
}

function value_is_optional(i) { return name[i] == "devices" }

function choices(i,   text) {
  text = value[i]
  gsub(/\|/, " ", text)
  return text
}

# Puts `escape` before each character that matches `special`.
function escaped(text, special, escape,   i, c, result) {
  for (i = 1; i <= length(text); i++) {
    c = substr(text, i, 1)
    result = result (c ~ special ? escape : "") c
  }
  return result
}

function roff(text) { return escaped(text, "-", "\\") }

function print_man(i,   tag) {
  if (section[i] != section[i - 1] && i > 1) print ".SS " section[i]
  tag = (letter[i] == "" ? "" : "\\fB-" letter[i] "\\fR, ") "\\fB--" name[i] "\\fR"
  if (value_is_optional(i)) tag = tag "[=\\fI" value[i] "\\fR]"
  else if (value[i] != "") tag = tag " \\fI" value[i] "\\fR"
  print ".TP\n" roff(tag) "\n" roff(help[i]) "."
}

function print_bash(i,   takes) {
  takes = kind(i) == "choice" ? "choice " choices(i) : kind(i)
  if (letter[i] != "") print "    [-" letter[i] "]='" takes "'"
  print "    [--" name[i] "]='" (value_is_optional(i) ? "optional " choices(i) : takes) "'"
}

function print_zsh(i,   rest, action) {
  rest = "[" escaped(help[i], "[]\"$`[]", "\\") "]"
  if (kind(i) == "file") action = "_files"
  else if (kind(i) == "choice") action = "(" choices(i) ")"
  else if (kind(i) == "text") action = " "
  else action = "_wharf_repack_request $" kind(i) "s"
  if (value[i] != "")
    rest = rest (value_is_optional(i) ? "::" : ":") escaped(value[i], ":", "\\") ":" action
  if (letter[i] != "") print "  \"*-" letter[i] (value[i] == "" ? "" : "+") rest "\""
  print "  \"*--" name[i] (value[i] == "" ? "" : value_is_optional(i) ? "=-" : "=") rest "\""
}

function print_fish(i,   takes) {
  if (kind(i) == "file") takes = " -r"
  else if (kind(i) == "text") takes = " -x"
  else if (kind(i) == "choice") takes = (value_is_optional(i) ? " -f" : " -x") " -a '" choices(i) "'"
  else if (kind(i) != "flag") takes = " -x -a \"(__wharf_repack_request $" kind(i) "s)\""
  print "    complete -c $command" (letter[i] == "" ? "" : " -s " letter[i]) " -l " name[i] takes \
        " -d '" escaped(help[i], "'", "\\") "'"
}

NR == FNR {
  if (/^[A-Z].*: *$/) heading = substr($0, 1, index($0, ":") - 1)
  else if (heading ~ /^Filters/) filters = filters keywords()
  else if (heading == "Layouts") layouts = layouts keywords()
  else if (match($0, /^ +-/) && RLENGTH < 20) read_option(substr($0, RLENGTH))
  else if (match($0, /^ +[^ ]/) && RLENGTH >= 20) help[count] = trimmed(help[count] " " trimmed($0))
  next
}

!count || !filters || !layouts {
  print "fill.awk: found no options, filters or layouts in " ARGV[1] > "/dev/stderr"
  exit 1
}

/^@(MAN|BASH|ZSH|FISH)@$/ {
  for (option = 1; option <= count; option++) {
    if (/MAN/) print_man(option)
    else if (/BASH/) print_bash(option)
    else if (/ZSH/) print_zsh(option)
    else print_fish(option)
  }
  next
}

{
  sub(/@VERSION@/, version)
  sub(/@FILTERS@/, trimmed(filters))
  sub(/@LAYOUTS@/, trimmed(layouts))
  print
}
