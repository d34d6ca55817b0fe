/* linux/kfd_ioctl.h includes this, which Debian 12 does not install with it, and needs only types. */
#include <linux/types.h>
