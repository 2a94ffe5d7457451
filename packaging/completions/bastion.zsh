#compdef bastiond bastionctl
# Verbs and options come from the program's own --help.

local program=$words[1] line word verb action MATCH MBEGIN MEND
local -a verbs specs match mbegin mend

verbs=(${(f)"$(_call_program verbs ${(q)program} --help 2>/dev/null |
    sed -n '/^Verbs:/,/^$/s/^  \([a-z-]*\) */\1:/p')"})
for word in $words[2,CURRENT-1]; do
    [[ -z $verb && -n ${(M)verbs:#$word:*} ]] && verb=$word
done

for line in ${(f)"$(_call_program options ${(q)program} $verb --help 2>/dev/null)"}; do
    # A letter, a name, a second name or a value, and a description; all but the name optional.
    [[ $line =~ '^ {2,6}((-.), )?(--[a-z-]+)(, (--[a-z-]+)| ([^ ]+))? *(.*)' ]] || continue
    case $match[6] in
    '') action= ;;
    DIR) action=':folder:_directories' ;;
    PATH | FILE) action=':file:_files' ;;
    [a-z]*) action=":value:(${match[6]//|/ })" ;;
    *) action=":${${(L)match[6]}//:/\\:}: " ;;
    esac
    for word in $match[2] $match[3] $match[5]; do
        specs+=("*${word}[${match[7]//[][]/}]$action")
    done
done

if (($#verbs)); then
    specs+=('1:verb:{_describe verb verbs}' '*:argument: ')
fi
_arguments $specs
