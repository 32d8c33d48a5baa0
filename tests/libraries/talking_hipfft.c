// A hipFFT that computes nothing, and prints what it is asked for. A plan is
// the length of its line.
#include <stdio.h>
#include <stdlib.h>

int hipfftCreate(int **plan) { return !(*plan = calloc(1, sizeof **plan)); }

int hipfftMakePlanMany64(int *plan, int rank, const long long *lengths) {
  printf("plan of %d\n", *plan = lengths[0]);
  return 0;
}

int hipfftDestroy(int *plan) {
  printf("no plan of %d\n", *plan);
  free(plan);
  return 0;
}

int hipfftExecC2C(int *plan, void *in, void *out, int direction) {
  printf("transform of %d in direction %d\n", *plan, direction);
  return 0;
}

int hipfftSetStream(void) { return 0; }

#define REFUSING(type)                                                         \
  int hipfftExec##type(void) { return 1; }
REFUSING(Z2Z)
REFUSING(R2C)
REFUSING(C2R)
REFUSING(D2Z)
REFUSING(Z2D)
