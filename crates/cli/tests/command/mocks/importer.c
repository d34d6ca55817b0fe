/* With DEFINE, a library that has the function NAME; else one that imports it. */

#ifdef DEFINE
void NAME(void) {}
#else
void NAME(void);
void use(void) { NAME(); }
#endif
