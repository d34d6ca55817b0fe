# Makes a Markdown code block of its input, without control characters and private names. With
# -v most=N it keeps N lines, from both ends. The names are in the PRIVATE_* variables.

# Replaces `old`, as plain text, where it is not part of a longer word.
function replace(text, old, new,    done, at, before, after) {
    done = ""
    while (length(old) > 1 && (at = index(text, old))) {
        done = done substr(text, 1, at - 1)
        text = substr(text, at + length(old))
        before = old ~ /^\// ? "" : substr(done, length(done))
        after = substr(text, 1, 1)
        done = done (before after ~ /[A-Za-z0-9]/ ? old : new)
    }
    return done text
}

function replace_each(text, words, new,    word, count, i) {
    count = split(words, word, " ")
    for (i = 1; i <= count; i++)
        if (word[i] != "root") text = replace(text, word[i], new)
    return text
}

{
    gsub(/\033\[[0-9;]*[A-Za-z]/, "")
    gsub(/[\001-\010\013-\037\177]/, "?")
    text = replace($0, ENVIRON["PRIVATE_CHECKOUT"], "<checkout>")
    text = replace(text, ENVIRON["PRIVATE_CACHE"], "<cache>")
    text = replace(text, ENVIRON["HOME"], "<home>")
    gsub(/\/home\/[^\/ ]+/, "<home>", text)
    text = replace_each(text, ENVIRON["PRIVATE_HOSTS"], "<host>")
    text = replace_each(text, ENVIRON["PRIVATE_USERS"], "<user>")
    lines[NR] = length(text) > 500 ? substr(text, 1, 500) "..." : text
}

END {
    if (NR) print ""
    for (i = 1; i <= NR; i++) {
        if (most && NR > most && i == int(most / 2) + 1) {
            print "    [" NR - most " lines left out]"
            i += NR - most
        }
        print lines[i] == "" ? "" : "    " lines[i]
    }
}
