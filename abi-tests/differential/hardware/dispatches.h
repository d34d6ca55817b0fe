// What the software GPU sees of the probes' launches.
#pragma once

#include "episode.h"

// Forgets the dispatches so far.
void watch_dispatches();
// Compares the packet and the arguments of each dispatch of a probe since. They must have begun.
void observe_dispatches(Episode& e);
