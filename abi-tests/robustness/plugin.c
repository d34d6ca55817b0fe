/* A library that hands control to its program while the dynamic loader opens and closes it. */
void in_loader(void);

__attribute__((constructor)) static void on_open(void) { in_loader(); }

__attribute__((destructor)) static void on_close(void) { in_loader(); }
