# Turns "checks, name, ..., kernel's seconds of CPU time" into a table, from the best of each.
BEGIN { FS = "\t"; most_for_memory = 3; most_for_all = 10 }

function cost(checks, name) { return best[checks, name] / best["plain", name] }
function judge(what, checks, most,    i, worst) {
    for (i = 1; i <= count; i++) if (cost(checks, names[i]) > worst) worst = cost(checks, names[i])
    printf "%s: up to %.2f times a plain run (at most %s: %s)\n", what, worst, most, worst <= most ? "met" : "MISSED"
}

{
    if (!(("plain", $2) in best)) names[++count] = $2
    if (!(($1, $2) in best) || $NF < best[$1, $2]) best[$1, $2] = $NF
}

END {
    if (!count) { print "error: nothing was measured" > "/dev/stderr"; exit 1 }
    printf "%-18s %10s %10s %22s %10s\n", "", "plain", "memory", "memory,uninitialized", "all"
    for (i = 1; i <= count; i++) {
        name = names[i]
        printf "%-18s %7.1f ms %10.2f %22.2f %10.2f\n", \
            name, best["plain", name] * 1000, cost("bounds", name), cost("memory", name), cost("all", name)
    }
    print ""
    judge("Both checks of memory", "memory", most_for_memory)
    judge("All checks", "all", most_for_all)
}
