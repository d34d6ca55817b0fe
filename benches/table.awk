# Turns rows of round, contender, name, unit and value into a Markdown table.

BEGIN {
    FS = "\t"
    # The most that rosehip's figure should be, as a share of AMD's.
    target["^enqueue"] = 1 / 3
    target["^start.*wall"] = 1 / 2
}

$3 == "library" { library[$2] = $5; next }

{
    if ($2 == "rosehip" && !($3 in unit)) { names[++lines] = $3; unit[$3] = $4 }
    if ($1 > rounds) rounds = $1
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
    for (round = 1; round <= rounds; round++) values[round] = sample[name, contender, round] + 0
    value = median(values)
    return sprintf(value < 100 ? "%.1f %s" : "%.0f %s", value, unit[name])
}

# Ratios are taken within a round, so that a slow spell of the machine weighs on both sides.
function ratio(name, contender,    round, values, middle) {
    if (!((name, contender, 1) in sample)) return ""
    for (round = 1; round <= rounds; round++)
        values[round] = sample[name, "rosehip", round] / sample[name, contender, round]
    middle = median_ratio[name, contender] = median(values)
    return sprintf("%.2f (%.2f-%.2f)", middle, values[1], values[rounds])
}

function verdict(name,    pattern, met) {
    for (pattern in target) {
        if (name !~ pattern) continue
        met = median_ratio[name, "stock"] <= target[pattern]
        return sprintf("%.2f %s", target[pattern], met ? "met" : "MISSED")
    }
    return ""
}

function fail(message) {
    print "error: " message > "/dev/stderr"
    exit 1
}

END {
    if (library["rosehip"] == library["stock"]) fail("both sides ran on " library["stock"])
    if (!lines) fail("no line matches ONLY")

    row = "| %-44s | %9s | %9s | %9s | %17s | %-11s | %19s |\n"
    printf row, "", "rosehip", "AMD", "HSA floor", "rosehip / AMD", "target", "rosehip / floor"
    rule = sprintf(row, "", ":", ":", ":", ":", "", ":")
    gsub(/ /, "-", rule)
    gsub(/:-\|/, "-:|", rule)
    printf "%s", rule
    for (line = 1; line <= lines; line++) {
        name = names[line]
        against_amd = ratio(name, "stock")
        printf row, name, figure(name, "rosehip"), figure(name, "stock"), figure(name, "floor"),
            against_amd, verdict(name), ratio(name, "floor")
    }
}
