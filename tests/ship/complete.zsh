# complete.zsh FUNCTION_FILE LINE
# Types the line and a tab into an interactive zsh, and prints each offer as <OFFER>.

if [[ -o interactive ]]; then
    setopt interactive_comments
    autoload -U compinit && compinit -D -u
    functions[_bastion]=$(<$FUNCTION_FILE)
    compdef _bastion bastiond bastionctl
    compadd() {
        local -a offers
        # With these options it only filters words for its caller.
        if [[ " $* " != *" -"[ADO]" "* ]]; then
            builtin compadd -O offers "$@"
            print -r -- "<"${^offers}">"
        fi
        builtin compadd "$@"
    }
    finish() { print -r -- @finished@ }
    comppostfuncs=(finish)
    print -r -- @ready@
    return
fi

zmodload zsh/zpty
export FUNCTION_FILE=$1 TERM=dumb
zpty shell zsh -f -i
zpty -w shell ". ${(q)0}"
zpty -r shell said '*@ready@*'
zpty -w -n shell "$2"$'\t'
zpty -r shell said '*@finished@*'
zpty -d shell
print -r -- $said
