# Makes the recorder's man page from the tables under "Settings" in docs/recording.md.
# Needs roff.awk.

function plain(markdown) {
    gsub(/\]\([^)]*\)|[`[]/, "", markdown)
    return escaped(markdown)
}

BEGIN {
    FS = " *[|] *"
    print_title(7, "records an unmodified GPU program, as libgpuprof.so")
    print ".SH SYNOPSIS\n.B LD_PRELOAD=$(gpuanalyze \\-\\-recorder\\-path)\n.I program"
    print ".br\n.B gpuanalyze trace.pb"
    print ".SH ENVIRONMENT"
}

/^#/ { in_settings = $0 == "## Settings"; next }
!in_settings || /^\|-/ { next }
/^\| `/ {
    fallback = NF > 4 ? $(NF - 2) : "" # the last two columns are the default and the meaning
    print ".TP\n\\fB" plain($2) "\\fR" (fallback != "" ? " (default " plain(fallback) ")" : "")
    print plain($(NF - 1))
    next
}
/^\| Variable/ { next }
/^\|/ { print ".PP\n" plain($2) ":"; next }
/^$/ { starts_paragraph = 1; next }
{ print (starts_paragraph ? ".PP\n" : "") plain($0); starts_paragraph = 0 }

END {
    print ".SH SEE ALSO\n.BR gpuanalyze (1),\n.BR gpuanalyze\\-doctor (1),"
    print ".BR gpuanalyze\\-record (1),\nand the manual in\n.I share/doc/gpuprof/docs"
}
