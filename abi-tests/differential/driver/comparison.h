// Compares the two transcripts of an episode.
#pragma once

#include "known.h"

struct Difference {
    // rosehip's.
    Call call;
    // AMD's and rosehip's, as a line of known/ would have them.
    std::string results;
    // The two calls in full.
    std::string detail;
};

struct Comparison {
    // So many of rosehip's calls were compared, or withheld from AMD's library.
    size_t length = 0;
    std::vector<KnownDifference*> listed;
    std::vector<Difference> unlisted;
};

// What to ask of AMD's library, given rosehip's transcript.
EpisodeRequest request_for_stock(EpisodeRequest request, const Transcript& ours, const Known& known);

// Goes on past a difference only while both libraries are left with the same objects and memory.
Comparison compare(const Transcript& stock, const Transcript& ours, Known& known);
