# Usage: zsh -f offers.zsh COMPLETION LINE
# Prints what the completion file offers at the end of LINE. Zsh completes only on a terminal.
zmodload zsh/zpty
export completion=$1 offers=$(mktemp)

setup() {
  unsetopt auto_list
  autoload -U compinit && compinit -u -D
  under_test() { source $completion }
  compdef under_test ${=$(sed -n 's/^#compdef //p' $completion)}
  compadd() {
    local -a matches
    [[ ${@[1,(i)(-|--)]} == *-(O|A|D)\ * ]] || builtin compadd -O matches "$@"
    (( $#matches == 0 )) || print -rl -- $matches >>$offers
    builtin compadd "$@"
  }
  complete_and_leave() { zle complete-word; exit }
  zle -N complete_and_leave
  bindkey '^I' complete_and_leave
  print ready-$((6 * 7))
}

export script="$(functions setup); setup"
zpty shell TERM=vt100 zsh -fi
zpty -w shell 'eval $script'
zpty -r shell screen '*ready-42*'
zpty -w -n shell "$2"$'\t'
while zpty -r shell screen; do :; done
cat $offers
rm $offers
