# Turns rows of round, contender, name, unit and value into a Markdown table. Needs -v abi=N.

BEGIN {
    FS = "\t"
    # The most that rosehip's figure should be, as a share of AMD's.
    target["^enqueue"] = 1 / 3
    target["^hipMalloc . hipFree, 4 KiB"] = 1 / 2
    target["^hipPointerGetAttributes"] = 1 / 2
    target["^copy, "] = 1
    target["^hipMem(cpy|set)Async.*: caller"] = 0.15
    target["^start.*wall"] = 1 / 2
    if (abi == 7) target["^graph replay, chain of 1000: all"] = 1 / 2
    if (abi == 7) target["^hipMallocAsync . hipFreeAsync.*: all"] = 1 / 5
    compare("graph replay, chain of 10: all threads", "no graph, 10 launches: all threads", 1)
    compare("start to first kernel done, 1000 code objects: wall", "start to first kernel done: wall", 1.2)
}

# rosehip's figure on one line should be at most `share` of its own on another.
function compare(name, other_name, share) {
    rival[name] = other_name
    share_of_rival[name] = share
}

$3 == "library" { library[$2] = $5; next }

{
    if ($2 == "rosehip" && !($3 in unit)) { names[++lines] = $3; unit[$3] = $4 }
    if (length($3) > width) width = length($3)
    if ($1 > rounds_of[$3]) rounds_of[$3] = $1
    sample[$3, $2, $1] = $5
}

# Sorts values[1..rounds], and returns the median.
function median(values,    i, j, value) {
    for (i = 2; i <= rounds; i++) {
        value = values[i]
        for (j = i; j > 1 && values[j - 1] > value; j--) values[j] = values[j - 1]
        values[j] = value
    }
    return (values[int((rounds + 1) / 2)] + values[int(rounds / 2) + 1]) / 2
}

function figure(name, contender,    round, values, value) {
    if (!((name, contender, 1) in sample)) return ""
    rounds = rounds_of[name]
    for (round = 1; round <= rounds; round++) values[round] = sample[name, contender, round] + 0
    value = median(values)
    if (unit[name] == "ns" && value >= 1e5) return sprintf("%.0f us", value / 1000)
    return sprintf(value < 100 ? "%.1f %s" : "%.0f %s", value, unit[name])
}

# Ratios are taken within a round, so that a slow spell of the machine weighs on both sides.
function ratio(name, contender, other_name, other,    round, values) {
    if (!((other_name, other, 1) in sample)) return ""
    rounds = rounds_of[name]
    for (round = 1; round <= rounds; round++)
        values[round] = sample[name, contender, round] / sample[other_name, other, round]
    last_ratio = median(values)
    return sprintf(last_ratio < 0.01 ? "%.3f (%.3f-%.3f)" : "%.2f (%.2f-%.2f)", last_ratio,
        values[1], values[rounds])
}

# Judges the ratio that was last taken.
function verdict(limit) {
    return sprintf("%.2f %s", limit, last_ratio <= limit ? "met" : "MISSED")
}

function print_line(name,    against_amd, pattern, judged) {
    against_amd = ratio(name, "rosehip", name, "stock")
    for (pattern in target)
        if (name ~ pattern) judged = verdict(target[pattern])
    printf row, name, figure(name, "rosehip"), figure(name, "stock"), figure(name, "floor"),
        against_amd, judged, ratio(name, "rosehip", name, "floor")
}

function print_rivalry(name, other_name) {
    printf "\n(%s) / (%s)\n", name, other_name
    printf "  AMD      %s\n", ratio(name, "stock", other_name, "stock")
    printf "  rosehip  %s", ratio(name, "rosehip", other_name, "rosehip")
    printf "  target %s\n", verdict(share_of_rival[name])
}

function fail(message) {
    print "error: " message > "/dev/stderr"
    exit 1
}

END {
    if (library["rosehip"] == library["stock"]) fail("both sides ran on " library["stock"])
    if (!lines) fail("no line matches ONLY")

    row = "| %-" width "s | %9s | %9s | %9s | %19s | %-11s | %19s |\n"
    printf row, "", "rosehip", "AMD", "HSA floor", "rosehip / AMD", "target", "rosehip / floor"
    rule = sprintf(row, "", ":", ":", ":", ":", "", ":")
    gsub(/ /, "-", rule)
    gsub(/:-\|/, "-:|", rule)
    printf "%s", rule
    for (line = 1; line <= lines; line++) print_line(names[line])
    for (name in rival)
        if (name in unit && rival[name] in unit) print_rivalry(name, rival[name])
}
