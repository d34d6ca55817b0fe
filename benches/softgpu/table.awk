# Turns "threads, name, kernel's seconds, loops' seconds" into a table, from the best of each.
BEGIN { FS = "\t"; most_slowdown = 4; least_speedup = 1.7; most_idle = 0.02 }

function keep_least(values, key, value) { if (!(key in values) || value < values[key]) values[key] = value }
function verdict(holds) { return holds ? "met" : "MISSED" }

$2 == "idle" { if ($3 > idle) idle = $3; next }
{
    if (!($2 in loops)) names[++count] = $2
    keep_least(kernel, $1 SUBSEP $2, $3)
    keep_least(loops, $2, $4)
}

END {
    if (!NR) { print "error: nothing was measured" > "/dev/stderr"; exit 1 }
    printf "%-15s %10s %10s %10s %14s %10s\n", "", "loops", "1 core", "2 cores", "1 core/loops", "speed-up"
    for (i = 1; i <= count; i++) {
        name = names[i]; one = kernel[1, name]; two = kernel[2, name]
        slowdown += log(one / loops[name]) / count; speedup += log(one / two) / count
        printf "%-15s %7.1f ms %7.1f ms %7.1f ms %14.2f %10.2f\n", \
            name, loops[name] * 1000, one * 1000, two * 1000, one / loops[name], one / two
    }
    if (count) {
        printf "\nGeometric mean on one core: %.2f times the loops (at most %s: %s)\n", \
            exp(slowdown), most_slowdown, verdict(exp(slowdown) <= most_slowdown)
        printf "Two cores: %.2f times as fast as one (at least %s: %s)\n", \
            exp(speedup), least_speedup, verdict(exp(speedup) >= least_speedup)
    }
    if (idle != "") printf "Idle: %.1f%% of a core (at most %s%%: %s)\n", idle * 100, most_idle * 100, verdict(idle <= most_idle)
}
