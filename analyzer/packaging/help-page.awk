# Turns a program's --help into a man page. Needs roff.awk.

function add(roff) { text[section] = text[section] roff "\n" }

function enter(next_section) {
    if (next_section != section)
        in_paragraph = 0
    section = next_section
}

function add_prose(line) {
    add((in_paragraph ? "" : ".PP\n") escaped(line))
    in_paragraph = 1
}

function add_literal(line) {
    sub(/^ +/, "", line)
    add(escaped(line) "\n.br")
}

# "  term   meaning", where the meaning may go on in the lines below.
function add_item(line) {
    sub(/^ +/, "", line)
    gap = match(line "  ", /  +/)
    add(".TP\n\\fB" escaped(substr(line, 1, gap - 1)) "\\fR\n" escaped(substr(line, gap + RLENGTH)))
    in_paragraph = 0
}

BEGIN { section = "DESCRIPTION" }

/^$/ { enter(section == "OPTIONS" ? "OPTIONS" : "DESCRIPTION"); in_paragraph = in_item = 0; next }
sub(/^[Uu]sage: /, "") { enter("SYNOPSIS") }
/^Examples?:$/ { enter("EXAMPLES"); next }
/^Commands:$/ { enter("COMMANDS"); next }
sub(/^Exit status: /, "") { enter("EXIT STATUS") }

/^[^ ].*:$/ && !in_paragraph && text["OPTIONS"] != "" { enter("OPTIONS") }

section == "SYNOPSIS" || section == "EXAMPLES" { add_literal($0); next }
section == "COMMANDS" { add_item($0); related = related "\n.BR gpuanalyze\\-" $2 " (1),"; next }
/^ +-/ { enter("OPTIONS"); add_item($0); in_item = 1; next }
/^ / && in_item && sub(/^ +/, "") { add(escaped($0)); next }
/^ / { add(".br"); add_literal($0); next }
{ add_prose($0); in_item = 0; opening = opening $0 " " }

END {
    sub(/[.:] .*/, "", opening)
    print_title(1, tolower(substr(opening, 1, 1)) substr(opening, 2))
    count = split("SYNOPSIS,DESCRIPTION,COMMANDS,OPTIONS,EXAMPLES,EXIT STATUS", order, ",")
    for (i = 1; i <= count; i++) {
        sub(/^\.PP\n/, "", text[order[i]])
        if (text[order[i]] != "")
            printf ".SH %s\n%s", order[i], text[order[i]]
    }
    print ".SH SEE ALSO" (name == "gpuanalyze" ? related : "\n.BR gpuanalyze (1),")
    print ".BR gpuprof (7)"
}
