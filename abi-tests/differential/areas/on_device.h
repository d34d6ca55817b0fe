// Another device than 0, which every action begins on.
#pragma once

#include "episode.h"

// Makes a device current. At the end of its scope it waits for that, and goes back to device 0.
class OnDevice {
  public:
    OnDevice(Episode& e, int device) : is_moved_(device != 0) {
        if (is_moved_) {
            SETUP(hipSetDevice(device));
        }
    }
    OnDevice(const OnDevice&) = delete;
    ~OnDevice() {
        if (is_moved_) {
            (void)hipDeviceSynchronize();
            (void)hipSetDevice(0);
        }
    }

  private:
    const bool is_moved_;
};
