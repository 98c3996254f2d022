# What the man pages share. `name` and `version` are given with -v.

# Text that roff will print as it is, and whose hyphens and quotes can be pasted into a shell.
function escaped(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\\\-", text)
    gsub(/'/, "\\\\(aq", text)
    gsub(/\^/, "\\\\(ha", text)
    return "\\&" text
}

function print_title(section, summary) {
    printf ".TH %s %d \"\" \"gpuprof %s\"\n.nh\n.ad l\n", toupper(name), section, version
    printf ".SH NAME\n%s \\- %s\n", name, substr(escaped(summary), 3)
}
